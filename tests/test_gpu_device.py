"""Shaders on Mesa's software device: verify, bench, trace, and hosts of the user's own."""
import array
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from device import GLSLANG, HELPER, KERNELS, DeviceCase
from support import PLEACH, SAMPLES, flags

SHIFT = "for (int i = 0; i < n; i++) S: a[i] = a[i + 1] + 1;"
SCALE = "for (int i = 0; i < n; i++) S: a[i] *= 3;"


class Results(DeviceCase):
    def test_every_kernel_compiles_and_verifies(self):
        kernels = sorted(KERNELS.glob("*.c"))
        self.assertGreaterEqual(len(kernels), 10)
        for kernel in kernels:
            with self.subTest(kernel.name):
                saved, verified = self.replies(kernel, "gpu", f"save {kernel.stem}.comp", "verify n=37")[-2:]
                self.assertTrue(verified["ok"], verified)
                for shader in saved["files"][:-1]:
                    subprocess.run([GLSLANG, "-V", shader], cwd=self.folder, check=True, capture_output=True)

    def test_bodies_keep_their_meaning(self):
        for name, *commands in [("integers",), ("names", "verify buffer=19 gl_size=21 min=-2"),
                                ("control",), ("records",), ("records", "region 2")]:
            with self.subTest(name=name, commands=commands):
                check = commands.pop() if commands and "verify" in commands[-1] else "verify"
                self.assertIn("bit for bit",
                              self.output(SAMPLES / "gpu" / f"{name}.c", *commands, "gpu 8", check))

    def test_math_functions_are_within_the_tolerance_of_their_type(self):
        for region, tolerance in [(1, "1e-10"), (2, "1e-04")]:
            self.assertIn(tolerance, self.output(SAMPLES / "gpu" / "functions.c", f"region {region}",
                                                 "gpu", "verify n=1000"))

    def test_no_function_of_the_driver_is_trusted(self):
        # These are the instructions that Mesa would use on a processor without AVX-512.
        self.set_environment(GALLIUM_OVERRIDE_CPU_CAPS="avx", LP_NATIVE_VECTOR_WIDTH="256")
        for region, claim in [(1, "bit for bit"), (2, "bit for bit"), (3, "1e-10"), (4, "1e-04")]:
            with self.subTest(region):
                self.assertIn(claim, self.output(SAMPLES / "gpu" / "hard.c", f"region {region}", "gpu",
                                                 "verify n=2000"))

    def test_blocks_in_registers_over_tiles_in_shared_memory(self):
        self.assertIn("bit for bit", self.output("matmul.c", "jam 2 2 at Sum:i", "gpu 4 4 at /",
                                                 "pack a at Sum:k", "pack b", "verify n=21"))

    def test_written_tiles_go_back_from_shared_memory(self):
        self.assertIn("bit for bit", self.output(KERNELS / "diffusion.c", "gpu 4 8", "pack u at S1:y",
                                                 "pack v", "verify n=19 steps=2"))

    def test_variables_get_copies_and_keep_their_last_values(self):
        file = self.function("int n, double a[restrict n][n], double *restrict last", """
            for (int i = 0; i < n; i++) {
                sum = 0;
                for (int j = 0; j < n; j++) sum += row[j] = a[i][n - 1 - j];
                for (int j = 0; j < n; j++) a[i][j] = row[j] / sum;
            }
            *last = sum;""", "double sum, row[100];\n")
        self.assertIn("bit for bit", self.output(file, "gpu 8", "verify n=21"))

    def test_sizes_that_the_shaders_are_not_for_are_left_out(self):
        file = self.function("double a[40][40]", "for (int i = 0; i < N; i++)\n"
                             "for (int j = 0; j < LOOSE; j++) a[i][j] += i;",
                             "#define N 40\n#define LOOSE N - 30\n")
        self.assertIn("bit for bit", self.output(file, "gpu", "verify"))

    def test_more_tiles_than_the_device_has_groups(self):
        self.output(self.function("int n, int a[n]", SCALE), "gpu 2", "verify n=140001")

    def test_bench_names_the_device(self):
        reply = self.replies("matmul.c", "gpu", "bench n=30")[-1]
        self.assertIn("llvmpipe", reply["device"])
        self.assertGreater(reply["current"]["runs"], 1)


class Races(DeviceCase):
    def test_a_forced_race_gives_other_results(self):
        file = self.function("int n, double a[n]", "for (int i = 1; i < n; i++) a[i] += a[i - 1];")
        self.assertIn("and the original leaves", self.failure(1, file, "force gpu", "verify"))

    def test_a_forced_race_that_the_device_wins_is_in_the_trace(self):
        """Eight invocations run in lockstep here, so all read before any writes."""
        message = self.failure(1, self.function("int n, int a[n + 1]", SHIFT), "force gpu 8", "verify n=7")
        self.assertIn("a race: S[1] (dispatch 0, group (0), invocation (1)) depends on S[0]", message)


class Traces(DeviceCase):
    def test_each_instance_has_its_dispatch_group_and_invocation(self):
        lines = self.output(KERNELS / "diffusion.c", "gpu 2 4", "trace steps=2 n=8").splitlines()
        self.assertCountEqual(lines, [
            f"S{s + 1}[{t}, {y}, {x}]  dispatch {2 * t + s}, group ({x // 4}, {y // 2}), "
            f"invocation ({x % 4}, {y % 2})"
            for t in range(2) for s in range(2) for y in range(1, 7) for x in range(1, 7)])

    def test_a_tree_without_bodies_is_traced_too(self):
        self.assertIn("group (1), invocation (0)", self.output("matmul", "gpu 2", "trace n=3"))

    def test_statements_that_the_tree_leaves_unordered(self):
        file = self.write("tied.st", """{ domain: "[n] -> { A[i, j] : 0 <= j < i < n; B[i, j] : 0 <= i < j < n;
            C[i] : 0 <= i < n; D[i, j, k] : 0 <= k < i < j < n }",
            child: { schedule: "[{ A[i, j] -> [i]; B[i, j] -> [j]; C[i] -> [0]; D[i, j, k] -> [i] }]" } }""")
        self.assertEqual(len(self.output(file, "gpu", "trace n=4").splitlines()), 6 + 6 + 4 + 4)

    def test_a_shader_that_strays_from_the_tree_is_caught(self):
        file = self.function("int n, int a[n]", SCALE)
        self.set_environment(PATH=f"{self.folder}:{os.environ['PATH']}")
        for change, complaint in [("s/(i < n)/(i < n - 1)/", "did not run S[5]"),
                                  ("s/it + int/it + 3 - int/", "S[0] ran in dispatch 0, group (0), invocation (3)"),
                                  ("s/pleach_record_0(i)/pleach_record_0(i \\& 6)/", "more than once")]:
            self.write("glslangValidator", f'#!/bin/sh\nfor last; do :; done\nsed -i "{change}" "$last"\n'
                                           f'exec {GLSLANG} "$@"\n').chmod(0o755)
            self.assertIn(complaint, self.failure(1, file, "gpu 4", "trace n=6"))


class Limits(DeviceCase):
    def test_a_loop_that_the_device_cuts_short_is_reported(self):
        file = self.function("int n, int m, unsigned a[m]", "for (int j = 0; j < m; j++)\n"
                             "for (int i = 0; i < n; i++) a[j] = a[j] * 3 + i;")
        self.assertIn("bit for bit", self.output(file, "gpu", "verify n=60000 m=3"))
        for command in ["verify", "bench", "trace"]:
            self.assertIn("65,535 iterations", self.failure(1, file, "gpu", f"{command} n=70000 m=3"))

    def test_a_buffer_past_the_limit(self):
        file = self.function("int n, char a[n]", "for (int i = n - 9; i < n; i++) a[i] = 1;")
        self.assertRegex(self.failure(1, file, "gpu", "verify n=200000000"),
                         r"a takes 200000000 bytes, and the limit for one buffer on llvmpipe")

    def test_parameters_that_could_overflow(self):
        file = self.function("int first, int last, int *a", "for (int i = first; i <= last; i++) a[i - first] = i;")
        self.assertIn("32 bits", self.failure(1, file, "gpu", "verify first=2147483600 last=2147483640"))

    def test_no_device(self):
        self.set_environment(VK_DRIVER_FILES=str(self.write("none.json", "{}")))
        self.assertIn("there is no Vulkan device", self.failure(1, "matmul", "gpu", "trace"))

    def test_no_device_of_that_name(self):
        self.set_environment(PLEACH_DEVICE="abacus")
        self.assertIn("PLEACH_DEVICE", self.failure(1, "matmul", "gpu", "trace"))

    def test_no_compiler(self):
        self.set_environment(PATH=str(self.folder))
        self.assertIn("no program `glslangValidator`", self.failure(1, "matmul", "gpu", "trace"))

    def test_no_helper(self):
        alone = shutil.copy(PLEACH, self.folder)
        result = subprocess.run([alone, "matmul", *flags("gpu", "save k.comp", "trace")], cwd=self.folder,
                                capture_output=True, text=True, check=False)
        self.assertIn("built without Vulkan", result.stderr)
        self.assertTrue((self.folder / "k.1.comp").exists())


class OwnHost(DeviceCase):
    """Plays the user who has only the saved files. The helper stands in for their Vulkan code."""

    def execute(self, kernels, buffers, dispatches):
        run = {"dispatches": str(self.write("dispatches", dispatches)), "buffers": buffers}
        job = self.write("job.json", json.dumps({"kernels": kernels, "runs": [run]}))
        subprocess.run([HELPER, job, self.folder / "result.json"], check=True)
        return json.loads((self.folder / "result.json").read_text())

    def dispatches(self, description, pushes, n):
        """Compiles the host's loops, with a `dispatch` that writes out its arguments."""
        cases = "".join(f'if (!strcmp(name, "{name}") && x > 0 && y > 0 && z > 0) '
                        f'WRITE({number}, x, y, z, {", ".join(names)}); '
                        for number, (name, names) in enumerate(pushes.items()))
        source = self.write("host.c", f"""#include <stdio.h>
            #include <string.h>
            #define WRITE(...) fwrite((int[]){{__VA_ARGS__}}, sizeof (int[]){{__VA_ARGS__}}, 1, stdout)
            #define dispatch(name, x, y, z) do {{ {cases} }} while (0)
            int floord(int a, int b) {{ return a / b - (a % b < 0); }}
            int min(int a, int b) {{ return a < b ? a : b; }}
            int max(int a, int b) {{ return a > b ? a : b; }}
            int main(void) {{ const int n = {n};\n{description}}}""")
        subprocess.run(["cc", source, "-o", self.folder / "host"], check=True)
        return subprocess.run([self.folder / "host"], check=True, capture_output=True).stdout

    def test_the_description_is_enough(self):
        n = 23
        file = self.function("int n, int a[restrict n][n], int w[restrict n]", """
            for (int k = 0; k < n; k++) {
                for (int j = 0; j < n; j++) w[j] += a[k][j] % 5;
                for (int i = k + 1; i < n; i++)
                    for (int j = k; j < n; j++) a[i][j] += w[n - 1 - j] - i;
            }""")
        self.output(file, "gpu 4 8 at k", "save k.comp")
        description = (self.folder / "k.comp.txt").read_text()
        kernels, pushes = [], {}
        for name, size, bindings, lines in re.findall(
                r"// (\S+): groups of (.*); bindings (.*)\n((?://   push.*\n)*)", description):
            pushes[name] = [name for _, name in sorted(
                (int(offset), name) for offset, name in re.findall(r"byte (\d+): int (\w+)", lines))]
            kernels.append({"source": str(self.folder / name), "size": list(map(int, size.split("x"))),
                            "bindings": json.loads(f"[{bindings}]"), "pushed": 4 * len(pushes[name])})
        self.assertEqual(list(pushes), ["k.1.comp", "k.2.comp"])
        data = {"a": [k * 7 % 11 for k in range(n * n)], "w": [0] * n}
        buffers = [{"name": name, "binding": int(binding), "bytes": 4 * n ** extents.count("[n]"),
                    "start": str(self.write(name, array.array("i", data[name]).tobytes())),
                    "result": str(self.folder / f"{name}.result")}
                   for binding, name, extents in re.findall(r"binding (\d+): int (\w+)(\S+),", description)]
        self.assertNotIn("error", self.execute(kernels, buffers, self.dispatches(description, pushes, n)))
        a, w = data["a"], data["w"]
        for k in range(n):
            for j in range(n):
                w[j] += abs(a[k * n + j]) % 5 * (1 if a[k * n + j] >= 0 else -1)
            for i in range(k + 1, n):
                for j in range(k, n):
                    a[i * n + j] += w[n - 1 - j] - i
        for buffer in buffers:
            self.assertEqual(list(array.array("i", Path(buffer["result"]).read_bytes())), data[buffer["name"]])

    def test_the_validation_layer_is_heard(self):
        """The host promises fewer push constants than the shader declares."""
        shader = self.write("k.comp", "#version 450\nlayout(push_constant) uniform p { int m, n; };\n"
                                      "layout(binding = 0) buffer b { int a; };\nvoid main() { a = n; }\n")
        result = self.execute([{"source": str(shader), "size": [1, 1, 1], "bindings": [0], "pushed": 4}],
                              [{"name": "a", "binding": 0, "bytes": 4}], b"")
        self.assertIn("validation layer reports", result["error"])
