//! Building a guest's library from its `Resident` and its tag lists, and deleting it.

use super::interfaces::with_extension;
use super::memory::allocate;
use crate::abi::{constant, field, struct_size};
use crate::kernel::access::Tags;
use crate::memory::heap::Allocation;
use crate::{Library, Result, Rule, Sim, cost};

const BASE: &str = "library base";
const INTERFACE: &str = "interface";

pub fn add_calls(exec: &mut Library) {
    exec.call("CreateLibrary", cost::CREATION, async |sim, args| {
        create(sim, sim.read_tags(args[0])?, None).await
    })
    .may_fail(0);
    exec.call("InitResident", cost::CREATION, async |sim, args| {
        sim.init_resident(args[0], args[1]).await
    });
    exec.call("DeleteLibrary", cost::HEAVY, async |sim, args| {
        delete(sim, args[0])
    });
    exec.call("MakeInterface", cost::HEAVY, async |sim, args| {
        make_interface(sim, args[0], sim.read_tags(args[1])?).await
    });
    exec.call("MakeInterfaceTags", cost::HEAVY, async |sim, args| {
        make_interface(sim, args[0], sim.read_tags(args.stack)?).await
    });
    exec.call("DeleteInterface", cost::MODERATE, async |sim, args| {
        delete_interface(sim, args[0])
    });
}

impl Sim {
    /// Builds a `Resident`'s library and adds it to exec's list. Returns its base, or null.
    pub async fn init_resident(&self, resident: u32, segments: u32) -> Result<u32> {
        let flags = self.get(resident, field!(Resident.rt_Flags))?;
        let init = self.get(resident, field!(Resident.rt_Init))?;
        if flags & constant!(RTF_NATIVE) == 0 {
            return Rule::UnmodelledCall.broken("a 68k Resident");
        }
        if flags & constant!(RTF_AUTOINIT) == 0 {
            return self.call_guest(init, &[0, segments, self.exec_base]).await;
        }
        let mut tags = self.read_tags(init)?;
        tags.0.insert(0, (constant!(CLT_Seglist), segments));
        let base = create(self, tags, Some(resident)).await?;
        if base != 0 {
            self.set(
                base,
                field!(Node.ln_Type),
                self.get(resident, field!(Resident.rt_Type))?,
            )?;
            self.add_library(base)?;
        }
        Ok(base)
    }
}

/// Reads a list of words, up to the word that ends it.
fn read_until(sim: &Sim, first: u32, end: u32) -> Result<Vec<u32>> {
    let words = (first..).step_by(4).map(|address| sim.read_u32(address));
    words.take_while(|word| *word != Ok(end)).collect()
}

async fn create(sim: &Sim, tags: Tags, resident: Option<u32>) -> Result<u32> {
    if tags
        .get(constant!(CLT_InitData))
        .is_some_and(|data| data != 0)
    {
        return Rule::UnmodelledCall.broken("CLT_InitData");
    }
    let size = tags
        .get(constant!(CLT_DataSize))
        .unwrap_or(0)
        .max(struct_size!(Library));
    let Some(base) = sim.allocate(Allocation::shared(with_extension(size), BASE).cleared()) else {
        return Ok(0);
    };
    sim.set(base, field!(Node.ln_Type), constant!(NT_LIBRARY))?;
    sim.set(
        base,
        field!(Library.lib_ABIVersion),
        constant!(LIBABI_MIFACE),
    )?;
    sim.extend_library(base, size)?;
    if let Some(resident) = resident {
        for (to, from) in [
            (field!(Node.ln_Name), field!(Resident.rt_Name)),
            (field!(Library.lib_Version), field!(Resident.rt_Version)),
            (field!(Library.lib_IdString), field!(Resident.rt_IdString)),
        ] {
            sim.set(base, to, sim.get(resident, from)?)?;
        }
    }
    for interface in read_until(sim, tags.get(constant!(CLT_Interfaces)).unwrap_or(0), 0)? {
        match make_interface(sim, base, sim.read_tags(interface)?).await? {
            0 => return delete(sim, base),
            interface => sim.add_interface(base, interface)?,
        }
    }
    let Some(init) = tags.get(constant!(CLT_InitFunc)).filter(|&init| init != 0) else {
        return Ok(base);
    };
    let segments = tags.get(constant!(CLT_Seglist)).unwrap_or(0);
    sim.call_guest(init, &[base, segments, sim.exec_interface()])
        .await
}

/// Returns the interface, which is in no list yet, or null.
async fn make_interface(sim: &Sim, base: u32, tags: Tags) -> Result<u32> {
    let tag = |tag| tags.get(tag).unwrap_or(0);
    let methods = read_until(sim, tag(constant!(MIT_VectorTable)), u32::MAX)?;
    if methods.is_empty() || tag(constant!(MIT_InitData)) != 0 {
        return Rule::UnmodelledCall.broken("a relative vector table, or MIT_InitData");
    }
    let positive = struct_size!(InterfaceData) + 4 * methods.len() as u32;
    let negative = (tag(constant!(MIT_DataSize)) & 0xffff).next_multiple_of(4);
    let block = Allocation::shared(negative + positive, INTERFACE).cleared();
    let block = allocate(sim, block).await?;
    if block == 0 {
        return Ok(0);
    }
    let interface = block + negative;
    for (slot, method) in (interface + struct_size!(InterfaceData)..)
        .step_by(4)
        .zip(methods)
    {
        sim.write_u32(slot, method)?;
    }
    sim.set(interface, field!(InterfaceData.PositiveSize), positive)?;
    sim.set(interface, field!(InterfaceData.NegativeSize), negative)?;
    sim.set(
        interface,
        field!(InterfaceData.Flags),
        tag(constant!(MIT_Flags)),
    )?;
    sim.name_interface(
        base,
        interface,
        (tag(constant!(MIT_Name)), tag(constant!(MIT_Version))),
    )?;
    let (init, exec) = (tag(constant!(MIT_InitFunc)), sim.exec_interface());
    if init != 0 && sim.call_guest(init, &[base, interface, exec]).await? == 0 {
        return delete_interface(sim, interface);
    }
    Ok(interface)
}

fn delete_interface(sim: &Sim, interface: u32) -> Result<u32> {
    let block = interface - sim.get(interface, field!(InterfaceData.NegativeSize))?;
    sim.free(block, INTERFACE).map(|_| 0)
}

fn delete(sim: &Sim, base: u32) -> Result<u32> {
    while let Some(interface) = sim.remove_head(sim.interface_list(base)?)? {
        delete_interface(sim, interface)?;
    }
    sim.free(base, BASE).map(|_| 0)
}
