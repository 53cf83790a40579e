"""`snapshot`: reads of an array's old values go to a copy."""
from device import ShaderCase

ARRAY = "int n, double a[restrict n]"
AHEAD = "for (int i = 0; i < n - 1; i++) S: a[i] += a[i + 1];"


class Snapshots(ShaderCase):
    def test_a_loop_that_reads_ahead_becomes_parallel(self):
        file = self.function(ARRAY, AHEAD)
        self.failure(3, file, "parallel at S:i")
        self.assertIn("verified", self.output(file, "snapshot a", "parallel at S:i", "verify"))
        self.assertIn("verified", self.output(file, "snapshot a", "reverse at S:i", "verify"))

    def test_new_values_are_still_read_from_the_array(self):
        file = self.function(ARRAY, "for (int i = 1; i < n - 1; i++) S: a[i] = a[i - 1] - a[i + 1];")
        self.assertIn("verified", self.output(file, "snapshot a", "verify"))
        self.failure(3, file, "snapshot a", "parallel at S:i")

    def test_it_is_refused_where_a_read_sees_old_and_new_values(self):
        file = self.function(ARRAY, f"for (int t = 0; t < 3; t++) {AHEAD}")
        self.assertRegex(self.failure(1, file, "snapshot a"), "only values from before the loops")

    def test_a_saved_tree_keeps_it(self):
        file = self.function(ARRAY, AHEAD)
        code = self.output(file, "snapshot a", "reverse at S:i", "save tree.yaml", "code")
        self.assertIn("a_old", code)
        self.assertIn("old(a)", self.output("tree.yaml", "tree"))
