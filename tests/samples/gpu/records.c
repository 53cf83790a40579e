// Arrays of structs, and sizes and arrays that are fields.
struct point {
    double x, y;
};

typedef struct {
    double unused;
    struct point at;
    double filter[2][2];
    double mass;
} body;

struct grid {
    int rows;
    double scale;
    double *restrict cells;
};

void records(int n, body bodies[restrict n], body copies[restrict n], struct point origin)
{
#pragma scop
    for (int i = 0; i < n; i++) {
        struct point away = bodies[i].at;
        away.x -= origin.x;
        if (bodies[i].mass > 1)
            bodies[i].at.y += away.x * (bodies + i)->filter[i % 2][1];
        copies[i] = bodies[i];
    }
#pragma endscop
}

void fields(struct grid *restrict grid)
{
#pragma scop
    for (int i = 0; i < grid->rows; i++)
        grid->cells[i] *= grid->scale;
#pragma endscop
}
