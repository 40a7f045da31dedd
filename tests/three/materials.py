"""Materials for scenes that three.js draws."""


def paint(scene, albedo, **keywords):
    """Matt to the last, since three.js takes a highlight's share from the diffuse light."""
    index = scene.material(albedo, **keywords)
    entry = scene.doc["materials"][index]
    entry["pbrMetallicRoughness"]["metallicFactor"] = 0
    entry.setdefault("extensions", {})[scene.use("KHR_materials_specular")] = {"specularFactor": 0}
    return index
