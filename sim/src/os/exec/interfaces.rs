//! A library's interfaces: their list in its `ExtendedLibrary`, getting them, and their clones.

use crate::abi::{Field, constant, field, struct_size};
use crate::{Args, Library, Result, Rule, Sim, cost};

const HELD: &str = "interface";
const PATCH: &str = "slot that points into the program";

pub fn add_calls(exec: &mut Library) {
    for name in ["GetInterface", "GetInterfaceTags"] {
        exec.call(name, cost::MODERATE, get_interface).may_fail(0);
    }
    exec.call("DropInterface", cost::LIGHT, drop_interface);
    exec.call("AddInterface", cost::MODERATE, async |sim, args| {
        sim.add_interface(args[0], args[1]).map(|()| 0)
    });
    exec.call("RemInterface", cost::MODERATE, async |sim, args| {
        sim.remove_node(args[0]).map(|()| 0)
    });
    exec.call("SetMethod", cost::MODERATE, set_method)
        .may_fail(0);
}

async fn set_method(sim: &Sim, args: Args) -> Result<u32> {
    let (interface, position, new) = (args[0], args[1], args[2]);
    let slots =
        struct_size!(InterfaceData)..sim.get(interface, field!(InterfaceData.PositiveSize))?;
    if !slots.contains(&position) || !position.is_multiple_of(4) {
        return Rule::BadArgument.broken(format!("the interface has no slot at {position}"));
    } else if has_flags(sim, interface, constant!(IFLF_PROTECTED))? {
        return Ok(0);
    }
    let old = sim.read_u32(interface + position)?;
    sim.note_patch(interface + position, old);
    sim.release(PATCH, interface + position);
    if sim.is_profilers_code(new) {
        sim.hold(PATCH, interface + position, "");
    }
    sim.write_u32(interface + position, new).map(|()| old)
}

fn has_flags(sim: &Sim, interface: u32, flags: u32) -> Result<bool> {
    Ok(sim.get(interface, field!(InterfaceData.Flags))? & flags == flags)
}

/// Returns `None` if the interface lacks the method.
async fn call_method(sim: &Sim, interface: u32, method: Field) -> Result<Option<u32>> {
    match sim.get(interface, method)? {
        0 => Ok(None),
        entry => sim.call_guest(entry, &[interface]).await.map(Some),
    }
}

/// Nobody shares a private interface: each caller gets what the library's own `Clone` makes.
async fn get_interface(sim: &Sim, args: Args) -> Result<u32> {
    let (library, name) = (sim.node_name(args[0])?, sim.read_string(args[1])?);
    let listed = sim.find_node(sim.interface_list(args[0])?, |interface| {
        Ok(sim.node_name(interface)?.as_ref() == Some(&name)
            && sim.get(interface, field!(InterfaceData.Version))? == args[2])
    })?;
    let interface = match listed {
        Some(listed) if has_flags(sim, listed, constant!(IFLF_PRIVATE))? => {
            call_method(sim, listed, field!(Interface.Clone)).await?
        }
        listed => listed,
    };
    let Some(interface) = interface.filter(|&interface| interface != 0) else {
        return Ok(0);
    };
    let what = format!("{name} of {}", library.unwrap_or_default());
    sim.hold(HELD, interface, what);
    call_method(sim, interface, field!(Interface.Obtain)).await?;
    Ok(interface)
}

async fn drop_interface(sim: &Sim, args: Args) -> Result<u32> {
    let interface = args[0];
    if interface == 0 {
        return Ok(0);
    }
    sim.release_own(HELD, interface)?;
    // The flags are read first, since a clone without the second flag may free itself in `Release`.
    let flags = constant!(IFLF_CLONED) | constant!(IFLF_CLONE_EXPUNGE);
    let is_expunged = has_flags(sim, interface, flags)?;
    call_method(sim, interface, field!(Interface.Release)).await?;
    if is_expunged && sim.get(interface, field!(InterfaceData.RefCount))? == 0 {
        call_method(sim, interface, field!(Interface.Expunge)).await?;
    }
    Ok(0)
}

/// The bytes to allocate for a library whose `lib_PosSize` is `size`.
pub fn with_extension(size: u32) -> u32 {
    size + struct_size!(ExtendedLibrary)
}

impl Sim {
    /// Sets a new library's `lib_PosSize`, and lays its `ExtendedLibrary` there.
    pub fn extend_library(&self, base: u32, size: u32) -> Result<()> {
        self.set(base, field!(Library.lib_PosSize), size)?;
        self.set(base + size, field!(ExtendedLibrary.Parent), base)?;
        self.new_list(self.interface_list(base)?)
    }

    fn extension(&self, base: u32) -> Result<u32> {
        let extension = base.wrapping_add(self.get(base, field!(Library.lib_PosSize))?);
        match self.get(extension, field!(ExtendedLibrary.Parent)) {
            Ok(parent) if parent == base => Ok(extension),
            _ => Rule::BadArgument.broken(format!("there is no library at {base:#x}")),
        }
    }

    pub(super) fn interface_list(&self, base: u32) -> Result<u32> {
        Ok(self.extension(base)? + field!(ExtendedLibrary.Interfaces).offset)
    }

    pub fn find_interface(&self, base: u32, name: &str) -> Result<Option<u32>> {
        self.find_name(self.interface_list(base)?, name)
    }

    /// Gives a new interface its library, its name in guest memory and its version.
    pub fn name_interface(
        &self,
        base: u32,
        interface: u32,
        (name, version): (u32, u32),
    ) -> Result<()> {
        self.set(interface, field!(Node.ln_Type), constant!(NT_INTERFACE))?;
        self.set(interface, field!(Node.ln_Name), name)?;
        self.set(interface, field!(InterfaceData.LibBase), base)?;
        self.set(interface, field!(InterfaceData.Version), version)
    }

    /// Adds an interface that has its name to a library's list.
    pub fn add_interface(&self, base: u32, interface: u32) -> Result<()> {
        self.set(interface, field!(InterfaceData.LibBase), base)?;
        self.add_tail(self.interface_list(base)?, interface)?;
        let shortcut = match self.node_name(interface)?.as_deref() {
            Some("main") => field!(ExtendedLibrary.MainIFace),
            Some("__library") => field!(ExtendedLibrary.ILibrary),
            Some("__device") => field!(ExtendedLibrary.IDevice),
            _ => return Ok(()),
        };
        self.set(self.extension(base)?, shortcut, interface)
    }

    /// Changes an interface's reference count, and returns the new one.
    pub fn count_reference(&self, interface: u32, step: i32) -> Result<u32> {
        let count = self
            .get(interface, field!(InterfaceData.RefCount))?
            .wrapping_add_signed(step);
        self.set(interface, field!(InterfaceData.RefCount), count)?;
        Ok(count)
    }
}
