//! The loader and the libraries on top of the kernel, as small C programs see them.

mod arguments;
mod buffered;
mod c_libraries;
mod elf;
mod files;
mod links;
mod loader;
mod locale;
mod newlib;
mod opened;
mod processes;
mod reasons;
mod tracking;

use hieronymus_tests::{Built, Guest, Run, Sim};

/// Builds a program from declarations and the body of its `main`.
fn guest(name: &str, declarations: &str, body: &str) -> Guest {
    let source = format!(
        "#include \"amiga.h\"\n{declarations}\nint main(int argc, char **argv) {{ {body}\nreturn 0; }}"
    );
    Guest::c(name, &source)
}

/// A run of such a program in the profiler's place.
fn sim(declarations: &str, body: &str) -> Sim {
    Sim::new()
        .program(&guest("test", declarations, body).build())
        .timeout(60.0)
}

/// A program that prints its first argument, and returns its second after a tenth of a second.
fn echo() -> Built {
    let body = r#"print("%s\n", argv[1]); IDOS->Delay(5); return argc > 2 ? number(argv[2]) : 0;"#;
    guest("echo", "", body).build()
}

#[track_caller]
fn breaks(rule: &str, sim: Sim) -> Run {
    sim.run().returns(70).notes(rule)
}
