//! Random C, in the shapes that change a function's prologue, epilogue or flow. It is never run.

use fastrand::Rng;

const PRELUDE: &str = "
#ifdef __ALTIVEC__
typedef int Wide __attribute__((vector_size(16)));
#else
typedef long long Wide;
#endif
volatile int state[64];
volatile double real[16];
volatile Wide wide[16];
struct Methods { int (*run[8])(int, int); } *volatile methods;
int (*volatile table[8])(int, int);
__attribute__((noinline, noreturn)) void fail(int x) { for (;;) state[1] = x; }
";

/// `count` functions, each of which may call those before it.
pub fn source(seed: u64, count: usize) -> String {
    let mut generator = Generator {
        random: Rng::with_seed(seed),
        function: 0,
        labels: 0,
        is_leaf: true,
    };
    let functions = (0..count).map(|function| generator.function(function));
    String::from(PRELUDE) + &String::from_iter(functions)
}

struct Generator {
    random: Rng,
    function: usize,
    labels: usize,
    is_leaf: bool,
}

impl Generator {
    fn function(&mut self, function: usize) -> String {
        self.function = function;
        self.is_leaf = function == 0 || self.random.u8(..3) == 0;
        // An early way out lets the compiler move the prologue past it.
        let early = match self.random.u8(..4) {
            0 => format!("if (x == {}) {}\n", self.random.u8(..), self.ending()),
            _ => String::new(),
        };
        let (before, after) = self.locals();
        let body = String::from_iter((0..self.random.u8(..4)).map(|_| self.statement(2)));
        format!(
            "__attribute__((noinline)) int f{function}(int x, int y) {{\n\
             {early}{before}\n{body}{after}\n{}\n}}\n",
            self.ending()
        )
    }

    /// What stands before the body, and after it.
    fn locals(&mut self) -> (String, String) {
        let mut live = |kind: &str, array: &str, most: usize| {
            let count = self.random.usize(1..=most);
            let loads = (0..count).map(|n| format!("{kind} {array}{n} = {array}[{n}]; "));
            let stores = (0..count).map(|n| format!("{array}[{n}] = {array}{n} + {array}{n}; "));
            (String::from_iter(loads), String::from_iter(stores))
        };
        let (ints, reals) = (live("int", "state", 26), live("double", "real", 16));
        let wides = live("Wide", "wide", 12);
        let array = |declaration: &str| (declaration.into(), "x += room[y]; room[x] = y;".into());
        match self.random.u8(..14) {
            0..=2 => ints,
            3 => reals,
            4 => wides,
            5 => (ints.0 + &reals.0 + &wides.0, ints.1 + &reals.1 + &wides.1),
            6 => array("volatile int room[40];"),
            7 => {
                let (before, after): (String, String) = array("volatile int room[20000];");
                (before + &ints.0, after + &ints.1)
            }
            8 => array("volatile int room[8] __attribute__((aligned(64)));"),
            9 => array("volatile int *room = __builtin_alloca(x);"),
            _ => Default::default(),
        }
    }

    fn callee(&mut self) -> String {
        match self.random.u8(..4) {
            _ if self.function == 0 => "table[0]".into(),
            0 => "table[y & 7]".into(),
            1 => format!("methods->run[{}]", self.random.u8(..8)),
            _ => format!("f{}", self.random.usize(..self.function)),
        }
    }

    fn ending(&mut self) -> String {
        match self.random.u8(..12) {
            0..=2 => format!("return {}(y, x);", self.callee()),
            3 => format!("for (;;) {{ {} }}", self.statement(1)),
            4 if !self.is_leaf => "fail(x);".into(),
            5 => "__builtin_trap();".into(),
            _ => "return x + y;".into(),
        }
    }

    fn statement(&mut self, depth: u8) -> String {
        let (slot, number) = (self.random.u8(..64), self.random.u16(..));
        let kind = self.random.u8(..if depth == 0 { 5 } else { 15 });
        let is_leaf = self.is_leaf;
        let mut inner = || self.statement(depth - 1);
        match kind {
            0 => format!("x = x * {number} + state[{slot}];\n"),
            1 => format!("state[{slot}] = x ^ y >> 3;\n"),
            2 => format!("real[{slot} & 15] += x * 0.5;\n"),
            3 | 4 if is_leaf => format!("y += state[x & {slot}];\n"),
            3 | 4 => format!("x += {}(x, {number});\n", self.callee()),
            5 => format!(
                "if (x > {number}) {{ {} }} else {{ {} }}\n",
                inner(),
                inner()
            ),
            6 => format!("while (state[{slot}] > y) {{ {} }}\n", inner()),
            7 | 8 => {
                let cases = (0..7).map(|case| format!("case {case}: {{ {} }} break;\n", inner()));
                let cases = String::from_iter(cases);
                match number % 3 {
                    0 => format!("switch (x & 7) {{ {cases} case 7: __builtin_unreachable(); }}\n"),
                    _ => format!("switch (x) {{ {cases} }}\n"),
                }
            }
            9 => {
                let [first, second] = [inner(), inner()];
                self.labels += 1;
                let n = self.labels;
                format!(
                    "{{ static void *const next[] = {{&&a{n}, &&b{n}, &&c{n}}}; goto *next[x & 1];\n\
                     a{n}: {{ {first} }} goto *next[state[{slot}]];\n\
                     b{n}: {{ {second} }} goto *next[y]; c{n}:; }}\n"
                )
            }
            10 => format!("if (y == {number}) {{ {} }}\n", self.ending()),
            11 if is_leaf => format!("if (x < -{number}) __builtin_trap();\n"),
            11 => format!("if (x < -{number}) fail(y);\n"),
            12 => format!(
                "while (state[{slot}]) {{ volatile int some[y]; some[x] = 1; {} y = some[0]; }}\n",
                // No label may be in its scope.
                self.statement(0)
            ),
            13 if !is_leaf => format!(
                "if (y < -{number}) {{ {}(x, y); __builtin_unreachable(); }}\n",
                self.callee()
            ),
            _ => format!("for (int i = 0; i < y; i++) {{ {} }}\n", inner()),
        }
    }
}
