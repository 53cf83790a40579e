"""The `gpu` edit and the shaders that it leads to, which need no device."""
import re

from device import KERNELS, ShaderCase


class Mapping(ShaderCase):
    def group_sizes(self, file, *commands):
        code = self.output(file, *commands, "code")
        return [tuple(map(int, sizes))
                for sizes in re.findall(r"local_size_x = (\d+), local_size_y = (\d+), local_size_z = (\d+)", code)]

    def test_sizes_go_to_the_loops_from_the_outermost(self):
        self.assertEqual(self.group_sizes("matmul.c", "gpu 4 32"), [(32, 4, 1)] * 2)
        self.assertEqual(self.group_sizes("matmul.c", "gpu 64"), [(64, 1, 1)] * 2)
        self.assertEqual(self.group_sizes(KERNELS / "contraction.c", "gpu 2 3 5"), [(5, 3, 2)])

    def test_x_goes_to_the_loop_that_steps_through_memory(self):
        self.assertEqual(self.group_sizes(KERNELS / "blur.c", "gpu 4 32"), [(4, 32, 1)] * 2)

    def test_tiles_become_groups(self):
        self.assertEqual(self.group_sizes("matmul.c", "tile 4 8 2 at Sum:i", "gpu")[-1], (8, 4, 1))
        self.assertEqual(self.group_sizes("matmul.c", "tile 64 64 at Sum:i", "gpu")[-1], (16, 8, 1))

    def test_the_rest_of_a_program_can_be_mapped_later(self):
        self.assertEqual(self.group_sizes("matmul.c", "gpu 2 4 at Sum:i"), [(1, 1, 1), (4, 2, 1)])
        self.assertEqual(self.group_sizes("matmul.c", "gpu 2 4 at Sum:i", "gpu 8 at /"),
                         [(8, 1, 1), (4, 2, 1)])
        self.assertIn("mapped already", self.failure(1, "matmul.c", "gpu", "gpu at /"))

    def test_a_sequential_loop_stays_on_the_host(self):
        code = self.output(KERNELS / "diffusion.c", "gpu", "code")
        self.assertRegex(code, r"for \(int t = 0; t < steps; t\+\+\) \{\s+dispatch.*\s+dispatch")
        self.assertEqual(self.group_sizes(KERNELS / "diffusion.c", "gpu"), [(16, 8, 1)] * 2)

    def test_a_sweep_in_place_is_rescheduled_only_from_the_root(self):
        self.assertEqual(self.group_sizes(KERNELS / "relaxation.c", "gpu"), [(16, 8, 1)])
        self.assertIn("would race", self.failure(3, KERNELS / "relaxation.c", "gpu at y"))

    def test_serial_neighbours_share_a_kernel(self):
        file = self.function("int n, double a[n]", "double x = a[0];\ndouble y = x * x;\nx += y;\n"
                             "for (int i = 1; i < n; i++) a[i] += x + y;")
        self.assertEqual(self.group_sizes(file, "gpu"), [(1, 1, 1), (128, 1, 1)])

    def test_a_race_is_refused_with_a_witness(self):
        file = self.function("int n, int a[n]", "for (int i = 1; i < n; i++) S: a[i] += a[i - 1];")
        reply = self.replies(file, "gpu")[-1]
        self.assertEqual(reply["verdict"], "illegal")
        self.assertEqual((reply["witness"]["source"], reply["witness"]["sink"]), ("S[1]", "S[2]"))

    def test_a_later_edit_may_not_make_a_race(self):
        self.assertIn("race", self.failure(3, KERNELS / "warping.c", "gpu", "interchange at wave"))

    def test_bad_sizes(self):
        for sizes, reason in [("0", "a group size"), ("64 64", "4096 invocations"),
                              ("2 2 2 2", "three")]:
            self.assertIn(reason, self.failure(1, "matmul.c", f"gpu {sizes}"))

    def test_a_saved_tree_keeps_its_mapping(self):
        mapped = self.output("matmul", "gpu 4 8", "save mapped.st", "tree")
        self.assertEqual(self.output("mapped.st", "tree").count("group."), mapped.count("group."))
        self.assertEqual(self.group_sizes("mapped.st"), [(8, 4, 1)] * 2)

    def test_off_gives_c_again(self):
        self.assertNotIn("#version", self.output("matmul.c", "gpu", "gpu off", "code"))

    def test_barriers_are_in_uniform_control_flow(self):
        code = self.output(KERNELS / "gram.c", "gpu 8 16", "pack a at k", "code").splitlines()
        self.assertEqual(sum(line.startswith("precise shared double") for line in code), 2)
        varying = {name for line in code for name in re.findall(r"int (\w+) = .*LocalInvocationID", line)}
        barriers = [k for k, line in enumerate(code) if line.strip() == "barrier();"]
        self.assertEqual(len(barriers), 2)
        for position in barriers:
            indent = code[position].index("b")
            for line in reversed(code[:position]):
                if line.strip() and len(line) - len(line.lstrip()) < indent:
                    indent = len(line) - len(line.lstrip())
                    self.assertFalse(varying & set(re.findall(r"\w+", line)), line)

    def test_shared_memory_has_a_limit(self):
        self.assertIn("64 KiB", self.failure(1, "matmul.c", "tile 256 256 256 at Sum:i", "gpu",
                                             "pack a at Sum:i"))

    def test_what_glsl_cannot_express_gets_a_caret(self):
        before = "__attribute__((const)) int rem(int, int);\nstruct s { int bit : 3; };\n"
        for parameters, body, culprit, reason in [
                ("long double a[n]", "a[i] = 1;", "a[i]", "no type for long double"),
                ("_Complex double a[n]", "a[i] = 1;", "a[i]", "no type for _Complex double"),
                ("int a[n]", "a[i] = 1 + rem(i, 3);", "rem", "calls rem"),
                ("int a[n]", "a[i] = (long)&a[i] % 8;", "&a[i]", "no pointers"),
                ("struct s a[n]", "a[i].bit = 1;", "a[i].bit", "bit-fields"),
                ("int **a", "a[0][i] = 1;", "a[0][i]", "rows of a")]:
            with self.subTest(body):
                file = self.function(f"int n, {parameters}", f"for (int i = 0; i < n; i++) {body}", before)
                *_, message, line, caret = self.failure(1, file, "force gpu").splitlines()
                self.assertIn(reason, message)
                self.assertTrue(line[caret.index("^"):].startswith(culprit), f"\n{line}\n{caret}")

    def test_loops_past_32_bits_are_refused(self):
        file = self.function("char *a", "for (long i = 0; i < 3000000000; i++) a[i] = 0;")
        self.assertIn("32 bits", self.failure(1, file, "gpu"))

    def test_save_needs_a_mapping(self):
        self.assertIn("`gpu`", self.failure(1, "matmul.c", "save k.comp"))
