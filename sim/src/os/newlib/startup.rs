//! From the SDK's `crtbegin.o` to `main`, and back.
//!
//! Its `_start` opens the library and calls the slot at offset 80 with the version that the program
//! needs, the argument line and its length, the addresses of `DOSBase` and `IDOS`, `main`, the name
//! of a console window and a flag for Unix paths. On the stack follow a 1, `.ctors` and `.dtors`.
//! Crash logs show three frames of the library between `_start` and `main`.

use super::headers::JMP_BUF_SIZE;
use super::program::{
    call_dos, constant_text, forget_program, function, interface_of, store, with_program,
};
use super::{descriptors, stdio};
use crate::abi::{constant, field};
use crate::kernel::access::from_latin1;
use crate::kernel::library::Call;
use crate::os::dos::template::{Item, Line};
use crate::{Args, Library, Result, Rule, Sim, cost};

const START_OFFSET: u32 = 80;
/// The SDK has no name for the start-up call, so the truth calls it by its slot, as reports do.
const START: &str = "slot 5";
const NEWLIB: &str = "newlib.library";

pub fn add_calls(sim: &Sim, module: &'static str, newlib: &mut Library) {
    let third = sim.add_inner_function(module, Call::new(START, cost::MODERATE, run_main));
    let second = async move |sim: &Sim, args| run_program(sim, args, third).await;
    let second = sim.add_inner_function(module, Call::new(START, cost::MODERATE, second));
    newlib.slot(START, START_OFFSET);
    let first = async move |sim: &Sim, args| start(sim, args, second).await;
    newlib.call(START, cost::CREATION, first).process_only();

    newlib.call("exit", cost::LIGHT, async |sim, args| {
        run_exit_handlers(sim).await?;
        leave(sim, args[0]).await
    });
    for name in ["_exit", "_Exit"] {
        newlib.call(name, cost::LIGHT, async |sim, args| {
            leave(sim, args[0]).await
        });
    }
    newlib.call("atexit", cost::LIGHT, async |sim, args| {
        with_program(sim, |program| program.exit_handlers.push(args[0]));
        Ok(0)
    });
    newlib.call("abort", cost::LIGHT, async |sim, _| {
        abort(sim, "abort() was called\n").await
    });
    newlib.call("__assert", cost::HEAVY, async |sim, args| {
        let (file, condition) = (sim.read_string(args[0])?, sim.read_string(args[2])?);
        let text = format!("{file}:{}: assertion \"{condition}\" failed\n", args[1]);
        abort(sim, &text).await
    });
}

/// The outermost frame: gives the program DOS, its streams and its arguments, and tidies up.
async fn start(sim: &Sim, args: Args, run_program: u32) -> Result<u32> {
    let [_, line, length, dos_base, dos_interface, main, ..] = args.registers;
    let (constructors, destructors) =
        (sim.read_u32(args.stack + 4)?, sim.read_u32(args.stack + 8)?);
    let cli = sim.get(sim.task().address, field!(Process.pr_CLI))? << 2;
    if cli == 0 {
        return Rule::UnmodelledCall.broken("starting a newlib program without a shell");
    }
    let dos = interface_of(sim, "dos.library")?;
    if dos_interface != 0 {
        sim.write_u32(dos_interface, dos)?;
        sim.write_u32(dos_base, sim.get(dos, field!(InterfaceData.LibBase))?)?;
    }
    let words = split_arguments(sim, cli, &sim.read_bytes(line, length)?)?;
    let pointers = words.iter().map(|word| constant_text(sim, word));
    let pointers: Vec<u32> = pointers.chain([Ok(0)]).collect::<Result<_>>()?;
    let argv = Vec::from_iter(pointers.iter().flat_map(|pointer| pointer.to_be_bytes()));
    let arguments = [
        main,
        words.len() as u32,
        store(sim, &argv)?,
        constructors,
        destructors,
    ];
    stdio::open_standard_streams(sim)?;
    let return_code = sim.call_guest(run_program, &arguments).await?;
    stdio::flush_all(sim).await?;
    descriptors::close_all(sim).await?;
    forget_program(sim).map(|()| return_code)
}

/// The command's name, and the items of its line as `ReadArgs` would unquote them.
fn split_arguments(sim: &Sim, cli: u32, line: &[u8]) -> Result<Vec<String>> {
    let name = sim.get(cli, field!(CommandLineInterface.cli_CommandName))? << 2;
    let mut words = vec![sim.read_string(name + 1)?];
    let mut rest = line.trim_ascii();
    while !rest.is_empty() {
        let mut quoted = Line(rest);
        let (word, after) = match quoted.item() {
            Ok(Some(Item::Quoted(word))) if rest[0] == b'"' => (word, quoted.0),
            // Unlike for `ReadArgs`, an equals sign does not end a word.
            _ => {
                let end = rest.iter().position(u8::is_ascii_whitespace);
                let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
                (word.to_vec(), after)
            }
        };
        words.push(from_latin1(&word));
        rest = after.trim_ascii_start();
    }
    Ok(words)
}

/// The functions in `.ctors` or `.dtors`, which begin with a placeholder and end with null.
fn listed_functions(sim: &Sim, list: u32) -> Result<Vec<u32>> {
    let words = (list + 4..).step_by(4).map(|entry| sim.read_u32(entry));
    words.take_while(|word| *word != Ok(0)).collect()
}

/// The second frame: runs the program between the constructors and destructors of its shared
/// objects, and then its own destructors. An `exit` in one of those goes on with the next.
async fn run_program(sim: &Sim, args: Args, run_main: u32) -> Result<u32> {
    let [main, argc, argv, constructors, destructors, ..] = args.registers;
    let jump = store(sim, &[0; JMP_BUF_SIZE as usize])?;
    with_program(sim, |program| program.exit_jump = jump);
    // `longjmp` comes back to this stub, where it looks like the return of the call then pending.
    sim.call_guest(function(sim, NEWLIB, "setjmp")?, &[jump])
        .await?;
    let seglist = sim.get(sim.task().address, field!(Process.pr_CurrentSeg))?;
    let program = crate::os::dos::segments::containing(sim, seglist).map(|(file, _)| file);
    let of_shared_objects = |starting| {
        let functions = program
            .iter()
            .map(|file| file.shared_object_hooks(starting));
        functions.flatten().collect::<Vec<u32>>()
    };
    for constructor in of_shared_objects(true) {
        sim.call_guest(constructor, &[]).await?;
    }
    sim.call_guest(run_main, &[main, argc, argv, constructors])
        .await?;
    for destructor in [
        listed_functions(sim, destructors)?,
        of_shared_objects(false),
    ]
    .concat()
    {
        sim.call_guest(destructor, &[]).await?;
    }
    Ok(with_program(sim, |program| program.return_code))
}

/// The innermost frame: the program's constructors, `main`, and what `atexit` was given.
async fn run_main(sim: &Sim, args: Args) -> Result<u32> {
    let [main, argc, argv, constructors, ..] = args.registers;
    for constructor in listed_functions(sim, constructors)?.into_iter().rev() {
        sim.call_guest(constructor, &[]).await?;
    }
    let return_code = sim.call_guest(main, &[argc, argv]).await?;
    with_program(sim, |program| program.return_code = return_code);
    run_exit_handlers(sim).await.map(|()| 0)
}

async fn run_exit_handlers(sim: &Sim) -> Result<()> {
    while let Some(handler) = with_program(sim, |program| program.exit_handlers.pop()) {
        sim.call_guest(handler, &[]).await?;
    }
    Ok(())
}

async fn leave(sim: &Sim, return_code: u32) -> Result<u32> {
    let jump = with_program(sim, |program| {
        program.return_code = return_code;
        program.exit_jump
    });
    sim.call_guest(function(sim, NEWLIB, "longjmp")?, &[jump, 1])
        .await
}

async fn abort(sim: &Sim, message: &str) -> Result<u32> {
    call_dos(sim, "PutErrStr", &[constant_text(sim, message)?]).await?;
    leave(sim, constant!(RETURN_FAIL)).await
}
