all: $(BUILD)/examples/frame_loop
