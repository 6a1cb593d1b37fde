"""Reading FBX, glTF and `.blend` files through Blender, which runs in a process and an environment of its own."""
