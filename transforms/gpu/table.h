/* The edits that map loops to a GPU. Included by transforms/table.h. */
TRANSFORM(gpu)
