/* The edits that rest on what a front end knows. Included by transforms/table.h. */
