//! How a modelled library, device or resource declares itself and its calls.
//!
//! ```text
//! let mut dos = Library::new("dos.library", "dos.library.kmod").version((54, 112), (53, 90));
//! dos.call("Delay", cost::LIGHT, delay).process_only();
//! dos.call("IoErr", cost::TRIVIAL, async |sim, _| io_err(sim)).never_waits();
//! dos.call("Open", cost::PACKET, open).process_only().inside().may_fail(0);
//! let base = dos.install(sim)?;
//! ```
//!
//! Every other slot in the ABI rows gets a stub too, which breaks the rule `unmodelled-call`.

use super::Sim;
use super::thread::Pending;
use crate::abi::{self, constant, field, struct_size};
use crate::os::exec::interfaces::with_extension;
use crate::rule::{Result, Rule};
use crate::{Quirk, cost};
use std::rc::Rc;

/// A call's arguments. `args[0]` is the first after the interface pointer.
#[derive(Clone, Copy, Debug)]
pub struct Args {
    /// r3 to r10, the interface pointer among them.
    pub registers: [u32; 8],
    /// The address of the arguments on the caller's stack. A `...Tags` call has its tag list here.
    pub stack: u32,
    pub(super) first: usize,
}

impl std::ops::Index<usize> for Args {
    type Output = u32;

    fn index(&self, index: usize) -> &u32 {
        &self.registers[self.first + index]
    }
}

impl Args {
    /// The interface through which the call was made.
    pub fn interface(&self) -> u32 {
        self.registers[0]
    }
}

/// The strictest context that a call may be made from. Each also allows those after it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Allowed {
    Interrupt,
    /// A task, even in a hook that must not wait.
    NoWait,
    Task,
    Process,
}

pub(super) type Handler = Rc<dyn Fn(Sim, Args) -> Pending>;

/// A version and a revision.
pub type Version = (u16, u16);

/// One modelled call. Unless told otherwise it may wait, and is for any task.
pub struct Call {
    pub(super) name: &'static str,
    pub(super) cost: u64,
    pub(super) handler: Handler,
    pub(super) failure: Option<Handler>,
    pub(super) allowed: Allowed,
    pub(super) needs_supervisor: bool,
    pub(super) works_inside: bool,
    pub(super) takes_interface: bool,
    since: Version,
}

fn boxed(handler: impl AsyncFn(&Sim, Args) -> Result<u32> + 'static) -> Handler {
    let handler = Rc::new(handler);
    Rc::new(move |sim, args| {
        let handler = handler.clone();
        Box::pin(async move { handler(&sim, args).await })
    })
}

impl Call {
    /// A call whose `cost`, from the `cost` table, is spent before its handler starts.
    pub fn new(
        name: &'static str,
        cost: u64,
        handler: impl AsyncFn(&Sim, Args) -> Result<u32> + 'static,
    ) -> Self {
        Self {
            name,
            cost,
            handler: boxed(handler),
            failure: None,
            allowed: Allowed::Task,
            needs_supervisor: false,
            works_inside: false,
            takes_interface: true,
            since: (0, 0),
        }
    }

    fn refused(name: &'static str, rule: Rule, why: String) -> Self {
        let mut call = Self::new(name, 0, async move |_, _| rule.broken(why.clone()));
        call.in_interrupts();
        call
    }

    /// Allows the call anywhere, interrupts included.
    pub fn in_interrupts(&mut self) -> &mut Self {
        self.allowed = Allowed::Interrupt;
        self
    }

    /// Allows the call in any task, even in a hook that must not wait.
    pub fn never_waits(&mut self) -> &mut Self {
        self.allowed = Allowed::NoWait;
        self
    }

    /// Marks the call as one that may wait, and allows it in any task.
    pub fn any_task(&mut self) -> &mut Self {
        self.allowed = Allowed::Task;
        self
    }

    /// Marks the call as one that may wait, and allows it only in processes.
    pub fn process_only(&mut self) -> &mut Self {
        self.allowed = Allowed::Process;
        self
    }

    pub fn supervisor_only(&mut self) -> &mut Self {
        self.needs_supervisor = true;
        self
    }

    /// Makes the call do its work in an unnamed function below its public one.
    pub fn inside(&mut self) -> &mut Self {
        self.works_inside = true;
        self
    }

    /// Sets the first version of the library that has the call.
    pub fn since(&mut self, version: u16, revision: u16) -> &mut Self {
        self.since = (version, revision);
        self
    }

    /// Lets `--fail-call` make the call do nothing and return `result`.
    pub fn may_fail(&mut self, result: u32) -> &mut Self {
        self.may_fail_with(async move |_, _| Ok(result))
    }

    /// `--fail-call` may run this in the handler's place.
    pub fn may_fail_with(
        &mut self,
        failure: impl AsyncFn(&Sim, Args) -> Result<u32> + 'static,
    ) -> &mut Self {
        self.failure = Some(boxed(failure));
        self
    }
}

/// A library that is being declared.
pub struct Library {
    name: &'static str,
    module: &'static str,
    versions: [Version; 2],
    base_size: u32,
    base: Option<u32>,
    node_type: u32,
    takes_interface: bool,
    /// The interfaces by name. Calls are added to the last.
    interfaces: Vec<(&'static str, Vec<Call>)>,
    /// Slots of `main` that have no ABI row.
    extra_slots: Vec<abi::Method>,
    machine_code: Vec<(&'static str, Vec<u32>)>,
}

impl Library {
    /// `name` is as in the ABI rows, and decides whether it is a library, a device or a resource.
    /// `module` is the Kickstart module that holds its code.
    pub fn new(name: &'static str, module: &'static str) -> Self {
        Self {
            name,
            module,
            versions: [(53, 0); 2],
            base_size: struct_size!(Library),
            base: None,
            node_type: match name.rsplit('.').next() {
                Some("device") => constant!(NT_DEVICE),
                Some("resource") => constant!(NT_RESOURCE),
                _ => constant!(NT_LIBRARY),
            },
            takes_interface: true,
            interfaces: vec![("main", Vec::new())],
            extra_slots: Vec::new(),
            machine_code: Vec::new(),
        }
    }

    /// Sets the library's usual version, and the one with the quirk `old-kernel`.
    pub fn version(mut self, current: Version, old: Version) -> Self {
        self.versions = [current, old];
        self
    }

    /// Sets the size of a base that is larger than a plain `Library`.
    pub fn base_size(mut self, size: u32) -> Self {
        self.base_size = size;
        self
    }

    /// Uses a base that exists already.
    pub fn base(mut self, base: u32) -> Self {
        self.base = Some(base);
        self
    }

    /// Declares that the library's calls get no interface pointer, so `args[0]` is r3.
    pub fn without_interface_pointer(mut self) -> Self {
        self.takes_interface = false;
        self
    }

    /// Begins another interface, which gets the calls from now on.
    pub fn interface(&mut self, name: &'static str) {
        self.interfaces.push((name, Vec::new()));
    }

    /// Gives `main` a slot that the SDK does not describe.
    pub fn slot(&mut self, name: &'static str, offset: u32) {
        self.extra_slots.push(abi::Method { name, offset });
    }

    /// Fills a slot with these instructions, in place of a stub.
    pub fn machine_code(&mut self, name: &'static str, code: Vec<u32>) {
        self.machine_code.push((name, code));
    }

    /// Models a call: see [`Call::new`].
    pub fn call(
        &mut self,
        name: &'static str,
        cost: u64,
        handler: impl AsyncFn(&Sim, Args) -> Result<u32> + 'static,
    ) -> &mut Call {
        let (_, calls) = self.interfaces.last_mut().expect("there is always `main`");
        let mut call = Call::new(name, cost, handler);
        call.takes_interface = self.takes_interface;
        calls.push_mut(call)
    }

    /// Builds its stubs, interfaces and base, and adds it to exec's list. Returns the base.
    pub fn install(mut self, sim: &Sim) -> Result<u32> {
        let version = self.versions[usize::from(sim.has_quirk(Quirk::OldKernel))];
        let bytes = with_extension(self.base_size);
        let base = (self.base).unwrap_or_else(|| sim.allocate_system(bytes, "library base"));
        sim.extend_library(base, self.base_size)?;
        let id = format!("{} {}.{}", self.name, version.0, version.1);
        for (field, value) in [
            (field!(Node.ln_Type), self.node_type),
            (field!(Node.ln_Name), sim.allocate_string(self.name)),
            (field!(Library.lib_ABIVersion), constant!(LIBABI_MIFACE)),
            (field!(Library.lib_Version), version.0.into()),
            (field!(Library.lib_Revision), version.1.into()),
            (field!(Library.lib_IdString), sim.allocate_string(&id)),
        ] {
            sim.set(base, field, value)?;
        }
        for (name, calls) in std::mem::take(&mut self.interfaces) {
            let slots = self.stubs(sim, name, calls, version);
            let size = slots
                .iter()
                .map(|(offset, _)| offset + 4)
                .max()
                .unwrap_or(0);
            let size = size.max(struct_size!(Interface));
            let interface = sim.allocate_system(size, "interface");
            for (offset, stub) in slots {
                sim.write_u32(interface + offset, stub)?;
            }
            sim.set(interface, field!(InterfaceData.PositiveSize), size)?;
            sim.name_interface(base, interface, (sim.allocate_string(name), 1))?;
            sim.add_interface(base, interface)?;
        }
        sim.publish(self.module);
        sim.add_library(base)?;
        Ok(base)
    }

    /// Builds an interface's stubs, and returns each with the offset of its slot.
    fn stubs(
        &self,
        sim: &Sim,
        interface: &'static str,
        mut calls: Vec<Call>,
        has: Version,
    ) -> Vec<(u32, u32)> {
        let mut methods = abi::methods(self.name, interface).to_vec();
        methods.extend(self.extra_slots.iter().filter(|_| interface == "main"));
        for (name, slot, step) in [
            ("Obtain", field!(Interface.Obtain), 1),
            ("Release", field!(Interface.Release), -1),
        ] {
            if !methods.iter().any(|method| method.name == name) {
                let offset = slot.offset;
                methods.push(abi::Method { name, offset });
            }
            if !calls.iter().any(|call| call.name == name) {
                let count =
                    async move |sim: &Sim, args: Args| sim.count_reference(args.interface(), step);
                calls
                    .push_mut(Call::new(name, cost::TRIVIAL, count))
                    .in_interrupts();
            }
        }
        let library = self.name;
        let slots = Vec::from_iter(methods.iter().map(|&abi::Method { name, offset }| {
            if let Some((_, code)) = self.machine_code.iter().find(|code| code.0 == name) {
                return (offset, sim.add_machine_code(self.module, name, code));
            }
            let index = calls.iter().position(|call| call.name == name);
            let call = match index.map(|index| calls.swap_remove(index)) {
                Some(call) if call.since <= has => call,
                Some(Call {
                    since: (version, revision),
                    ..
                }) => {
                    let why = format!("it needs {library} {version}.{revision}");
                    Call::refused(name, Rule::CallTooNew, why)
                }
                None => Call::refused(name, Rule::UnmodelledCall, format!("a call of {library}")),
            };
            (offset, sim.add_stub(self.module, call))
        }));
        if let Some(call) = calls.first() {
            panic!("bindings/abi/vtables.tsv has no {} in {library}", call.name);
        }
        slots
    }
}
