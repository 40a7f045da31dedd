@tool
extends Node
## What the tests' scripts may call, in the editor and in a game.

const VIEW := Vector2i(96, 96)


func frames(count):
	for frame in count:
		await get_tree().process_frame


## The test gives up if it takes too long.
func until(condition):
	while not condition.call():
		await get_tree().process_frame


## The bytes of an image as RGB, with its size.
func pixels(image):
	image.convert(Image.FORMAT_RGB8)
	return [image.get_height(), image.get_width(), Marshalls.raw_to_base64(image.get_data())]


func picture(viewport):
	await frames(2)
	RenderingServer.force_draw(false)
	return pixels(viewport.get_texture().get_image())


## Shows a scene through its own camera, in place of the one shown before, and returns its root.
func play(path, without = ""):
	var level = load(path).instantiate()
	if without:
		level.get_node(without).free()
	new_view(World3D.new()).add_child(level)
	await frames(2)
	return level


func new_view(world):
	var viewport = get_parent().get_node_or_null("View")
	if viewport:
		viewport.free()
	viewport = SubViewport.new()
	viewport.name = "View"
	viewport.size = VIEW
	viewport.world_3d = world
	viewport.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	get_parent().add_child(viewport)
	return viewport


func played():
	return get_parent().get_node("View").get_child(0)


func editor():
	return Engine.get_singleton("EditorInterface")


func edited():
	return editor().get_edited_scene_root()


func panel():
	return editor().get_base_control().find_child("Lumel", true, false).get_child(0)


func open(path):
	await until(func(): return not editor().get_resource_filesystem().is_scanning())
	editor().open_scene_from_path(path)
	await until(func(): return edited() and edited().scene_file_path == path)
	await frames(2)


func press(button):
	button.pressed.emit()
	await frames(1)


func until_state(words):
	await until(func(): return words in panel().state.text)


## Waits until the add-on has seen all that was changed, and its light has the quality.
func settle(quality = "final"):
	var session = panel()._session
	var sweeps = session._reader.sweeps
	await until(func(): return session._reader.sweeps >= sweeps + 2 and session.quality() in [quality, "final"])


func warnings():
	await frames(1)
	panel()._refresh()
	var root = panel().warnings.get_root()
	return root.get_children().map(func(item): return item.get_text(0)) if root else []


## The edited scene as `play` would show it.
func edited_view():
	var viewport = new_view(edited().get_world_3d())
	viewport.add_child(edited().get_node("Camera").duplicate())
	return await picture(viewport)


## The editor's own viewport, looking through the scene's camera.
func editor_view():
	var viewport = editor().get_editor_viewport_3d()
	RenderingServer.viewport_attach_camera(viewport.get_viewport_rid(), edited().get_node("Camera").get_camera_rid())
	return await picture(viewport)
