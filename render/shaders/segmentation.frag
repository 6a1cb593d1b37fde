#version 330 core
in vec3 shares;
uniform vec3 color;  // pyrender's colour for the node, whose red carries the texels on a side
out vec4 hit;

// face * texels + texel + 1, in the three bytes of a colour.
void main() {
    int side = int(round(255.0 * color.r));
    ivec2 texel = clamp(ivec2(shares.yz * side), 0, side - 1);
    int number = (gl_PrimitiveID * side + texel.x) * side + texel.y + 1;
    hit = vec4(vec3(number & 255, (number >> 8) & 255, number >> 16) / 255.0, 1);
}
