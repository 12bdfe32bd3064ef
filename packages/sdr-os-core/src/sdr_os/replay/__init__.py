"""A test's trials as moving pictures, drawn without a display, a GPU or OpenGL."""
