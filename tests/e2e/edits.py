"""Writes edits. Each function yields a transaction, and `+` joins them."""
from builder import box_mesh, sphere_mesh


def change(kind, name=None, **fields):
    return [{"op": f"{kind}.set"} | ({"id": name} if name else {}) | fields]


def remove(kind, name):
    return [{"op": f"{kind}.remove", "id": name}]


def move(name, translation, **fields):
    return change("object", name, translation=translation, **fields)


def set_box_mesh(name, size, inward=False):
    positions, indices = box_mesh(size, inward)
    return change("mesh", name, positions=positions.ravel(), indices=indices)


def add_box(name, centre, size, inward=False, **fields):
    return set_box_mesh(name, size, inward) + move(name, centre, mesh=name, **fields)


def add_sphere(name, centre, radius, **fields):
    positions, indices, normals = sphere_mesh(radius)
    return (change("mesh", name, positions=positions.ravel(), indices=indices, normals=normals.ravel()) +
            move(name, centre, mesh=name, **fields))
