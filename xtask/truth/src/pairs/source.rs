//! A program's source. Its argument is a number of further frames.

use super::program::{Form, Frames, Function, Program, READ, SPEED, TICKS};

const PRELUDE: &str = r#"#include "amiga.h"
#include "hieronymus.h"
/* The compiler tells the length of an asm by its lines, so `.rept` would break its branches. */
#define X4(text) text text text text
/* Takes n instructions in any build. Long blocks are cheap to simulate. */
#define BURN(n) do { \
    if (n > 64) \
        __asm__ volatile("mtctr %0\n1:" X4(X4(X4("nop\n"))) "bdnz 1b" : : "r"(n / 65) : "ctr"); \
    if (n % 65 > 16) \
        __asm__ volatile("mtctr %0\n1:" X4(X4("nop\n")) "bdnz 1b" : : "r"(n % 65 / 17) : "ctr"); \
    __asm__ volatile(".rept %c0\nnop\n.endr" X4(X4("\n")) : : "n"(n % 65 % 17)); \
} while (0)
/* Runs a statement n / 65536 times, on average. */
#define OFTEN(n, statement) do { \
    static uint32 owed; \
    for (owed += n; owed >= 65536; owed -= 65536) statement; \
} while (0)
#ifdef __cplusplus
template <class F> NOINLINE void each(F f) { f(); BURN(4); }
#endif
static BPTR file;
static char buffer[4];
"#;

pub fn write(program: &Program) -> String {
    let mut text = String::from(PRELUDE);
    for function in program.functions.iter().rev() {
        let (name, body) = (&function.name, body(program, function));
        text += &match function.form {
            Form::Called(count) => {
                let parameters = Vec::from_iter((0..count).map(|at| format!("int p{at}")));
                format!(
                    "NOINLINE void {name}({}) {{ {body}}}\n",
                    parameters.join(", ")
                )
            }
            Form::Inlined => {
                format!(
                    "static inline __attribute__((always_inline)) void {name}(void) {{ {body}}}\n"
                )
            }
            Form::Lambda => continue,
        };
    }
    text += "int main(int argc, char **argv) {\n    file = IDOS->Open(\"data\", MODE_OLDFILE);\n    \
             IGraphics = (__typeof__(IGraphics))open_interface(\"graphics.library\", 50);\n    \
             HieroOpen(IExec);\n";
    for phase in &program.phases {
        let (more, end) = match phase.frames {
            None => ("0", ""),
            Some(Frames::Free) => ("number(argv[1])", "HieroEndFrame();"),
            Some(Frames::Locked) => (
                "number(argv[1])",
                "HIERO_BEGIN(\"swap\"); IGraphics->WaitTOF(); HIERO_END(); HieroEndFrame();",
            ),
        };
        let (rounds, call) = (phase.rounds, call(program, phase.root));
        text +=
            &format!("    for (int left = {rounds} + {more}; left; left--) {{ {call}{end} }}\n");
    }
    text + "    HieroClose(IExec);\n    IDOS->Close(file);\n    return 0;\n}\n"
}

fn body(program: &Program, function: &Function) -> String {
    let each_call = |amount: f64| (amount / function.calls).round() as u32;
    let mut text = format!("BURN({}); ", each_call(function.running * SPEED));
    for (times, statement) in [
        (function.waiting * TICKS, "IDOS->Delay(1)"),
        (
            function.reading * SPEED / READ,
            "IDOS->Read(file, buffer, 4)",
        ),
    ] {
        if times > 0.0 {
            text += &format!("OFTEN({}, {statement}); ", each_call(times * 65536.0));
        }
    }
    text.extend(function.callees.iter().map(|&at| call(program, at)));
    text
}

fn call(program: &Program, index: usize) -> String {
    let function = &program.functions[index];
    let call = match function.form {
        Form::Called(count) => format!("{}({}); ", function.name, vec!["0"; count].join(", ")),
        Form::Inlined => format!("{}(); ", function.name),
        Form::Lambda => format!("each([]() NOINLINE {{ {}}}); ", body(program, function)),
    };
    match function.is_zone {
        true => format!("HIERO_BEGIN(\"zone {index}\"); {call}HIERO_END(); "),
        false => call,
    }
}
