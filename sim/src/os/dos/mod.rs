//! `dos.library`, with the shell, the file systems and RamLib behind it.

mod arguments;
mod boot;
mod buffered;
mod command;
mod devices;
pub mod disk;
pub mod error;
mod examine;
mod file_calls;
pub mod fs;
mod guard;
mod kickstart;
pub mod locks;
mod pattern;
mod placement;
mod print;
pub mod process;
mod process_calls;
mod ramlib;
pub mod segments;
mod serial;
mod shell;
mod streams;
mod system;
pub mod template;
mod terminal;
pub mod text;
pub mod tracking;
mod variables;
mod visit;

pub use boot::start_programs;

use self::error::DosError;
use crate::abi::{constant, field, find_constant};
use crate::kernel::access::to_latin1;
use crate::kernel::library::Call;
use crate::loader::LoadError;
use crate::memory::heap::Allocation;
use crate::{Args, Fault, Library, Result, Sim, cost};

/// -1, which is both `DOSTRUE` and the failure of the calls that return a count.
pub const MINUS_ONE: u32 = u32::MAX;

/// Why a handler gives up: for a reason that its caller is told, or for a broken rule.
#[derive(Debug)]
pub enum Failure {
    Dos(DosError),
    Load(LoadError),
    Fault(Fault),
}

pub type DosResult<T> = std::result::Result<T, Failure>;

impl From<DosError> for Failure {
    fn from(error: DosError) -> Self {
        Self::Dos(error)
    }
}

impl From<LoadError> for Failure {
    fn from(error: LoadError) -> Self {
        Self::Load(error)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl Failure {
    /// What `IoErr` is to say, unless a rule is broken.
    fn error(self) -> Result<DosError> {
        match self {
            Self::Dos(error) => Ok(error),
            Self::Load(LoadError::NotElf | LoadError::NotLinked) => Ok(DosError::NotExecutable),
            Self::Load(_) => Ok(DosError::BadHunk),
            Self::Fault(fault) => Err(fault),
        }
    }
}

/// Turns a failure into `None`, and leaves its reason for `IoErr`.
pub fn report<T>(sim: &Sim, result: DosResult<T>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(failure) => {
            set_io_err(sim, find_constant(failure.error()?.constant()));
            Ok(None)
        }
    }
}

/// The running process, or `None` in a plain task.
fn this_process(sim: &Sim) -> Option<u32> {
    Some(sim.task().address).filter(|&task| sim.is_process(task))
}

fn io_err(sim: &Sim) -> u32 {
    this_process(sim).map_or(0, |process| {
        sim.memory.peek(process, field!(Process.pr_Result2))
    })
}

/// Sets what `IoErr` returns, and returns the former value.
pub fn set_io_err(sim: &Sim, code: u32) -> u32 {
    let old = io_err(sim);
    if let Some(process) = this_process(sim) {
        sim.memory.poke(process, field!(Process.pr_Result2), code);
    }
    old
}

fn truth(condition: bool) -> u32 {
    if condition { MINUS_ONE } else { 0 }
}

/// A string argument of a call that fails, and does no harm, if it is null.
fn required_string(sim: &Sim, address: u32) -> DosResult<String> {
    match address {
        0 => Err(DosError::RequiredArgMissing.into()),
        _ => Ok(sim.read_string(address)?),
    }
}

/// Copies as much of `text` as fits into a buffer, with a NUL. Returns the bytes of text copied.
pub fn write_string(sim: &Sim, (buffer, size): (u32, u32), text: &[u8]) -> Result<u32> {
    if size.cast_signed() <= 0 {
        return Ok(0);
    }
    sim.check_writable(buffer, size)?;
    let text = &text[..text.len().min(size as usize - 1)];
    sim.write_bytes(buffer, &[text, &[0]].concat())?;
    Ok(text.len() as u32)
}

/// Copies all of `text` into a buffer, or fails.
fn write_whole_string(sim: &Sim, buffer: (u32, u32), text: &str) -> DosResult<u32> {
    let text = to_latin1(text);
    if write_string(sim, buffer, &text)? < text.len() as u32 {
        return Err(DosError::LineTooLong.into());
    }
    Ok(MINUS_ONE)
}

/// Allocates memory that the caller must have freed, and fills it.
pub fn allocate_copy(sim: &Sim, bytes: &[u8], what: &'static str) -> DosResult<u32> {
    let address = sim.allocate(Allocation::shared(bytes.len() as u32, what));
    let address = address.ok_or(DosError::NoFreeStore)?;
    sim.memory.store_bytes(address, bytes);
    Ok(address)
}

/// Makes a handler that takes a tag list as its argument `index` into its `...Tags` form.
pub fn variadic<R>(
    index: usize,
    handler: impl AsyncFn(&Sim, Args) -> R + 'static,
) -> impl AsyncFn(&Sim, Args) -> R + 'static {
    async move |sim: &Sim, mut args: Args| {
        args.registers[1 + index] = args.stack;
        handler(sim, args).await
    }
}

fn finish_call(sim: &Sim, result: DosResult<u32>, failed: u32) -> Result<u32> {
    Ok(report(sim, result)?.unwrap_or_else(|| {
        // For the calls whose result has 64 bits.
        sim.set_register(4, failed);
        failed
    }))
}

impl Library {
    /// Models a call for processes that fails by returning `failed` and setting `IoErr`.
    pub fn dos_call(
        &mut self,
        name: &'static str,
        cost: u64,
        failed: u32,
        handler: impl AsyncFn(&Sim, Args) -> DosResult<u32> + 'static,
    ) -> &mut Call {
        let handler =
            async move |sim: &Sim, args| finish_call(sim, handler(sim, args).await, failed);
        self.call(name, cost, handler).process_only()
    }

    /// As [`Library::dos_call`], for one that does real work, which `--fail-call` may fail.
    pub fn fallible_call(
        &mut self,
        name: &'static str,
        cost: u64,
        (failed, error): (u32, DosError),
        handler: impl AsyncFn(&Sim, Args) -> DosResult<u32> + 'static,
    ) -> &mut Call {
        let call = self.dos_call(name, cost, failed, handler).inside();
        call.may_fail_with(async move |sim, _| finish_call(sim, Err(error.into()), failed))
    }
}

fn fault_text(sim: &Sim, code: u32, header: u32) -> Result<Vec<u8>> {
    let known = DosError::ALL
        .iter()
        .find(|error| find_constant(error.constant()) == code);
    let text = known.map_or_else(
        || format!("Error code {}", code.cast_signed()),
        |error| error.text().into(),
    );
    Ok(to_latin1(&match header {
        0 => text,
        _ => format!("{}: {text}", sim.read_string(header)?),
    }))
}

async fn fault(sim: &Sim, args: Args) -> Result<u32> {
    set_io_err(sim, args[0]);
    if args[0] == 0 || args[2] == 0 {
        return Ok(0);
    }
    write_string(sim, (args[2], args[3]), &fault_text(sim, args[0], args[1])?)
}

async fn print_fault(sim: &Sim, args: Args) -> Result<u32> {
    if args[0] != 0 {
        let line = [fault_text(sim, args[0], args[1])?, b"\n".into()].concat();
        streams::complain(sim, &line).await?;
    }
    set_io_err(sim, args[0]);
    Ok(truth(args[0] != 0))
}

/// Fills a `DateStamp` from microseconds since 1978.
pub fn write_date(sim: &Sim, stamp: u32, time: u64) -> Result<()> {
    let per_second = u64::from(constant!(TICKS_PER_SECOND));
    let ticks = time / (1_000_000 / per_second);
    let minutes = ticks / (60 * per_second);
    sim.set(stamp, field!(DateStamp.ds_Days), (minutes / 1440) as u32)?;
    sim.set(stamp, field!(DateStamp.ds_Minute), (minutes % 1440) as u32)?;
    sim.set(
        stamp,
        field!(DateStamp.ds_Tick),
        (ticks % (60 * per_second)) as u32,
    )
}

/// A `DateStamp` as microseconds since 1978.
pub fn read_date(sim: &Sim, stamp: u32) -> Result<u64> {
    let part = |field| sim.get(stamp, field).map(u64::from);
    let minutes = part(field!(DateStamp.ds_Days))? * 1440 + part(field!(DateStamp.ds_Minute))?;
    let tick = 1_000_000 / u64::from(constant!(TICKS_PER_SECOND));
    Ok(
        (minutes.saturating_mul(60_000_000))
            .saturating_add(part(field!(DateStamp.ds_Tick))? * tick),
    )
}

async fn date_stamp(sim: &Sim, args: Args) -> Result<u32> {
    if args[0] != 0 {
        write_date(sim, args[0], sim.system_time())?;
    }
    set_io_err(sim, (sim.system_time() / 1_000_000) as u32);
    Ok(args[0])
}

async fn delay(sim: &Sim, args: Args) -> Result<u32> {
    if args[0] != 0 {
        sim.sleep(sim.seconds(f64::from(args[0]) / f64::from(constant!(TICKS_PER_SECOND))))
            .await?;
    }
    Ok(0)
}

pub fn install(sim: &Sim) -> Result<()> {
    let mut dos = Library::new("dos.library", "dos.library.kmod").version((54, 120), (53, 90));
    dos.call("IoErr", cost::TRIVIAL, async |sim, _| Ok(io_err(sim)))
        .never_waits();
    dos.call("SetIoErr", cost::TRIVIAL, async |sim, args| {
        Ok(set_io_err(sim, args[0]))
    })
    .never_waits();
    dos.call("Fault", cost::MODERATE, fault);
    dos.call("PrintFault", cost::PACKET, print_fault)
        .process_only();
    dos.call("DateStamp", cost::MODERATE, date_stamp)
        .never_waits();
    dos.call("Delay", cost::MODERATE, delay);
    let check_signal = async |sim: &Sim, args: Args| {
        Ok(sim.change_signals(sim.task().address, 0, args[0]) & args[0])
    };
    dos.call("CheckSignal", cost::LIGHT, check_signal)
        .never_waits();
    arguments::add_calls(&mut dos);
    buffered::add_calls(&mut dos);
    devices::add_calls(&mut dos);
    examine::add_calls(&mut dos);
    file_calls::add_calls(&mut dos);
    locks::add_calls(&mut dos);
    print::add_calls(&mut dos);
    process_calls::add_calls(&mut dos);
    segments::add_calls(&mut dos);
    command::add_calls(&mut dos);
    system::add_calls(&mut dos);
    tracking::add_calls(&mut dos);
    variables::add_calls(&mut dos);
    dos.install(sim)?;
    devices::mount(sim)?;
    process::install(sim);
    ramlib::install(sim);
    Ok(())
}
