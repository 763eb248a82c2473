//! The list of devices, by which a program finds the disks and a swap partition.

use super::error::DosError;
use super::fs::path::fold;
use super::{DosResult, allocate_copy, required_string};
use crate::abi::{constant, field, struct_size};
use crate::{Args, Library, Quirk, Result, Rule, Sim, cost};

#[derive(Default)]
struct Devices {
    /// What `LockDosList` returns. It is no node, and cannot be read.
    start: u32,
    nodes: Vec<u32>,
    /// One port that stands for every handler's. Packets are not modelled.
    port: u32,
}

/// Each device's name and, if it is a partition, its type.
fn devices(sim: &Sim) -> Vec<(&'static str, Option<u32>)> {
    let disk = Some(constant!(ID_SFS0_DISK));
    let mut devices = vec![
        ("RAM", None),
        ("CON", None),
        ("SER", None),
        ("DH0", disk),
        ("DH1", disk),
    ];
    devices.extend(
        sim.has_quirk(Quirk::Swap)
            .then(|| ("SWAP", Some(constant!(ID_SWAP_DISK)))),
    );
    devices
}

pub fn handler_port(sim: &Sim) -> u32 {
    sim.with(|devices: &mut Devices| devices.port)
}

pub fn mount(sim: &Sim) -> Result<()> {
    let mut nodes = Vec::new();
    for (name, _) in devices(sim) {
        let node = sim.allocate_system(struct_size!(DosList), "device node");
        let name = sim.allocate_string(&format!("{}{name}", char::from(name.len() as u8)));
        sim.set(node, field!(DosList.dol_Type), constant!(DLT_DEVICE))?;
        sim.set(node, field!(DosList.dol_Name), name >> 2)?;
        nodes.push(node);
    }
    let residents = sim.allocate_system(struct_size!(SignalSemaphore), "semaphore");
    sim.init_semaphore(residents)?;
    sim.set(
        residents,
        field!(Node.ln_Name),
        sim.allocate_string("DosResident"),
    )?;
    sim.make_public(field!(ExecBase.SemaphoreList), residents)?;
    let port = sim.allocate_system(struct_size!(MsgPort), "handler port");
    sim.with(|devices: &mut Devices| {
        *devices = Devices {
            start: nodes[0] | 0x8000_0001,
            nodes,
            port,
        }
    });
    Ok(())
}

async fn lock_list(sim: &Sim, args: Args) -> Result<u32> {
    if args[0] != constant!(LDF_DEVICES) | constant!(LDF_READ) {
        return Rule::UnmodelledCall.broken("only the devices can be locked, and only for reading");
    }
    sim.hold("DosList lock", args[0], "");
    Ok(sim.with(|devices: &mut Devices| devices.start))
}

async fn next_entry(sim: &Sim, args: Args) -> DosResult<u32> {
    if args[0] == 0 {
        return Err(DosError::RequiredArgMissing.into());
    }
    let next = sim.with(|devices: &mut Devices| {
        let index = std::iter::once(&devices.start)
            .chain(&devices.nodes)
            .position(|&node| node == args[0])?;
        Some(
            devices
                .nodes
                .get(index)
                .copied()
                .filter(|_| args[1] & constant!(LDF_DEVICES) != 0),
        )
    });
    Ok(next
        .ok_or_else(|| Rule::BadArgument.fault("that is not in the DosList"))?
        .unwrap_or(0))
}

async fn get_file_system_data(sim: &Sim, args: Args) -> DosResult<u32> {
    let name = fold(&required_string(sim, args[0])?);
    let device = devices(sim)
        .into_iter()
        .find(|device| Some(&*fold(device.0)) == name.strip_suffix(':'));
    let kind = device
        .ok_or(DosError::DeviceNotMounted)?
        .1
        .ok_or(DosError::ObjectWrongType)?;
    let size = struct_size!(FileSystemData);
    let data = allocate_copy(
        sim,
        &vec![0; (size + struct_size!(DosEnvec)) as usize],
        "FileSystemData",
    )?;
    sim.set(data, field!(FileSystemData.fsd_Size), size)?;
    sim.set(data, field!(FileSystemData.fsd_Environment), data + size)?;
    sim.set(
        data + size,
        field!(DosEnvec.de_TableSize),
        constant!(DE_DOSTYPE),
    )?;
    sim.set(data + size, field!(DosEnvec.de_DosType), kind)?;
    super::set_io_err(sim, 0);
    Ok(data)
}

pub fn add_calls(dos: &mut Library) {
    dos.call("LockDosList", cost::LIGHT, lock_list).may_fail(0);
    dos.call("UnLockDosList", cost::LIGHT, async |sim, args| {
        sim.release_own("DosList lock", args[0]).map(|()| 0)
    })
    .never_waits();
    dos.dos_call("NextDosEntry", cost::LIGHT, 0, next_entry)
        .never_waits();
    dos.fallible_call(
        "GetDiskFileSystemData",
        cost::HEAVY,
        (0, DosError::NoFreeStore),
        get_file_system_data,
    );
    dos.call("FreeDiskFileSystemData", cost::HEAVY, async |sim, args| {
        if args[0] == 0 {
            Ok(0)
        } else {
            sim.free(args[0], "FileSystemData")
        }
    });
    // Nothing has been made resident.
    dos.dos_call("FindSegment", cost::MODERATE, 0, async |_, _| {
        Err(DosError::ObjectNotFound.into())
    })
    .never_waits();
}
