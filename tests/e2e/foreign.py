"""One small scene in the formats that Assimp reads: a floor of 2 x 2 m about the origin, which faces up."""
import struct

OBJ = """mtllib floor.mtl
o floor
v -1 0 1
v 1 0 1
v 1 0 -1
v -1 0 -1
vt 0 0
vt 1 0
vt 1 1
vt 0 1
usemtl paint
f 1/1 2/2 3/3 4/4
"""

MTL = """newmtl paint
Kd 0.8 0.4 0.2
Ke 0 3 6
"""

PLY = """ply
format ascii 1.0
element vertex 4
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
element face 1
property list uchar int vertex_indices
end_header
-1 0 1 255 128 0
1 0 1 255 128 0
1 0 -1 255 128 0
-1 0 -1 255 128 0
4 0 1 2 3
"""

BINARY_PLY = PLY.replace("ascii", "binary_big_endian").split("-1 0 1")[0].encode() + b"".join(
    struct.pack(">3f3B", x, 0, z, 255, 128, 0) for x, z in [(-1, 1), (1, 1), (1, -1), (-1, -1)]
) + struct.pack(">B4i", 4, 0, 1, 2, 3)

TRIANGLES = [[(-1, 0, 1), (1, 0, 1), (1, 0, -1)], [(-1, 0, 1), (1, 0, -1), (-1, 0, -1)]]

STL = "solid floor\n" + "".join(
    "facet normal 0 0 0\nouter loop\n" + "".join("vertex %d %d %d\n" % corner for corner in triangle) +
    "endloop\nendfacet\n" for triangle in TRIANGLES) + "endsolid floor\n"

BINARY_STL = struct.pack("<80xI", 2) + b"".join(
    struct.pack("<12f2x", 0, 1, 0, *sum(triangle, ())) for triangle in TRIANGLES)

# These two are in centimetres, with +Z up, and have a lamp of intensity 8 two metres above the floor.
DAE = """<?xml version="1.0"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit meter="0.01"/><up_axis>Z_UP</up_axis></asset>
<library_lights><light id="bulb"><technique_common>
  <spot><color> 8 8 8 </color><falloff_angle>90</falloff_angle></spot>
</technique_common></light></library_lights>
<library_geometries><geometry id="square"><mesh>
  <source id="places">
    <float_array id="numbers" count="12">-100 -100 0 100 -100 0 100 100 0 -100 100 0</float_array>
    <technique_common><accessor source="#numbers" count="4" stride="3">
      <param name="X" type="float"/><param name="Y" type="float"/><param name="Z" type="float"/>
    </accessor></technique_common>
  </source>
  <vertices id="corners"><input semantic="POSITION" source="#places"/></vertices>
  <triangles count="2"><input semantic="VERTEX" source="#corners" offset="0"/><p>0 1 2 0 2 3</p></triangles>
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="all">
  <node id="floor" name="floor"><instance_geometry url="#square"/></node>
  <node id="lamp" name="lamp"><translate>0 0 200</translate><instance_light url="#bulb"/></node>
</visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#all"/></scene>
</COLLADA>
"""

FBX = """; FBX 7.4.0 project file
FBXHeaderExtension: {
  FBXVersion: 7400
}
GlobalSettings: {
  Properties70: {
    P: "UpAxis", "int", "Integer", "",2
    P: "FrontAxis", "int", "Integer", "",1
    P: "FrontAxisSign", "int", "Integer", "",-1
    P: "UnitScaleFactor", "double", "Number", "",1
  }
}
Objects: {
  Geometry: 1, "Geometry::square", "Mesh" {
    Vertices: *12 {
      a: -100,-100,0,100,-100,0,100,100,0,-100,100,0
    }
    PolygonVertexIndex: *4 {
      a: 0,1,2,-4
    }
  }
  Model: 2, "Model::floor", "Mesh" {
    Version: 232
  }
  NodeAttribute: 3, "NodeAttribute::bulb", "Light" {
    Properties70: {
      P: "LightType", "enum", "", "",2
      P: "Intensity", "Number", "", "A",800
      P: "InnerAngle", "Number", "", "A",60
      P: "OuterAngle", "Number", "", "A",90
    }
  }
  Model: 4, "Model::lamp", "Light" {
    Properties70: {
      P: "Lcl Translation", "Lcl Translation", "", "A",0,0,200
      P: "Lcl Rotation", "Lcl Rotation", "", "A",90,0,0
    }
  }
}
Connections: {
  C: "OO",2,0
  C: "OO",1,2
  C: "OO",4,0
  C: "OO",3,4
}
"""
