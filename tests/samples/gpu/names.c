// Names that GLSL reserves, or that generated code needs for itself.
void names(int buffer, int gl_size, double in[restrict buffer][gl_size],
           double out[restrict buffer][gl_size], float shared[restrict buffer],
           int a__b[restrict buffer], int min, double vec4, double c_div, int *restrict main)
{
#pragma scop
    for (int input = 0; input < buffer; input++)
        for (int texture2D = min; texture2D < gl_size; texture2D++)
            if (texture2D >= 0) {
                double sample = in[input][texture2D] * vec4, local_x = c_div, pleach_log = 2;
                out[input][texture2D] = sample + local_x * shared[input] + pleach_log;
            }
    for (int uint = 0; uint < buffer; uint++) {
        int _x = a__b[uint] - 9, é = 4, max = 3, GL_es_profile = 1, pleach_0 = 2;
        main[uint] = _x / é + max + GL_es_profile + pleach_0;
    }
#pragma endscop
}
