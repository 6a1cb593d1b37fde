#version 330 core
layout(location = 0) in vec3 position;
uniform mat4 M, V, P;
out vec3 shares;

void main() {
    gl_Position = P * V * M * vec4(position, 1);
    // Corners are not shared between faces, so each knows which of the three it is.
    shares = vec3(equal(ivec3(gl_VertexID % 3), ivec3(0, 1, 2)));
}
