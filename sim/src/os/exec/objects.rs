//! `AllocSysObject`, and the older calls that make the same objects.

use super::memory::{allocate, by_flags};
use super::{devices, item_pools, pools, tasks};
use crate::abi::{Field, constant, field, struct_size};
use crate::kernel::access::Tags;
use crate::{Library, Result, Rule, Sim, cost};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Request,
    Hook,
    Interrupt,
    List,
    Port,
    Message,
    Semaphore,
    Mutex,
    Pool,
    ItemPool,
}

/// The names that were copied for objects, by object.
#[derive(Default)]
struct CopiedNames(FxHashMap<u32, u32>);

pub fn add_calls(exec: &mut Library) {
    exec.call("AllocSysObject", cost::HEAVY, async |sim, args| {
        create(sim, Kind::of(args[0])?, sim.read_tags(args[1])?).await
    })
    .may_fail(0);
    exec.call("AllocSysObjectTags", cost::HEAVY, async |sim, args| {
        create(sim, Kind::of(args[0])?, sim.read_tags(args.stack)?).await
    })
    .may_fail(0);
    exec.call("FreeSysObject", cost::HEAVY, async |sim, args| {
        delete(sim, Kind::of(args[0])?, args[1])
    });
    exec.call("CreateMsgPort", cost::HEAVY, async |sim, _| {
        create(sim, Kind::Port, Tags(Vec::new())).await
    })
    .may_fail(0);
    exec.call("DeleteMsgPort", cost::HEAVY, async |sim, args| {
        delete(sim, Kind::Port, args[0])
    });
    exec.call("CreateIORequest", cost::HEAVY, async |sim, args| {
        let tags = vec![
            (constant!(ASOIOR_ReplyPort), args[0]),
            (constant!(ASOIOR_Size), args[1]),
        ];
        create(sim, Kind::Request, Tags(tags)).await
    })
    .may_fail(0);
    exec.call("DeleteIORequest", cost::HEAVY, async |sim, args| {
        delete(sim, Kind::Request, args[0])
    });
}

impl Kind {
    fn of(code: u32) -> Result<Self> {
        let kinds = [
            (constant!(ASOT_IOREQUEST), Self::Request),
            (constant!(ASOT_HOOK), Self::Hook),
            (constant!(ASOT_INTERRUPT), Self::Interrupt),
            (constant!(ASOT_LIST), Self::List),
            (constant!(ASOT_PORT), Self::Port),
            (constant!(ASOT_MESSAGE), Self::Message),
            (constant!(ASOT_SEMAPHORE), Self::Semaphore),
            (constant!(ASOT_MUTEX), Self::Mutex),
            (constant!(ASOT_MEMPOOL), Self::Pool),
            (constant!(ASOT_ITEMPOOL), Self::ItemPool),
        ];
        let found = kinds
            .into_iter()
            .find_map(|(known, kind)| (known == code).then_some(kind));
        found.ok_or_else(|| Rule::UnmodelledCall.fault(format!("objects of type {code}")))
    }

    /// The kind's name in messages, its least size, and the tag that asks for a larger one.
    fn layout(self) -> (&'static str, u32, Option<u32>) {
        match self {
            Self::Request => (
                "I/O request",
                struct_size!(IORequest),
                Some(constant!(ASOIOR_Size)),
            ),
            Self::Hook => ("hook", struct_size!(Hook), Some(constant!(ASOHOOK_Size))),
            Self::Interrupt => (
                "interrupt",
                struct_size!(Interrupt),
                Some(constant!(ASOINTR_Size)),
            ),
            Self::List => ("list", struct_size!(List), Some(constant!(ASOLIST_Size))),
            Self::Port => (
                "message port",
                struct_size!(MsgPort),
                Some(constant!(ASOPORT_Size)),
            ),
            Self::Message => (
                "message",
                struct_size!(Message),
                Some(constant!(ASOMSG_Size)),
            ),
            Self::Semaphore => (
                "semaphore",
                struct_size!(SignalSemaphore),
                Some(constant!(ASOSEM_Size)),
            ),
            Self::Mutex | Self::Pool | Self::ItemPool => {
                ("mutex", struct_size!(SignalSemaphore), None)
            }
        }
    }

    /// The tags whose data goes straight into a field.
    fn fields(self) -> Vec<(u32, Field)> {
        match self {
            Self::Request => vec![(constant!(ASOIOR_ReplyPort), field!(Message.mn_ReplyPort))],
            Self::Hook => vec![
                (constant!(ASOHOOK_Entry), field!(Hook.h_Entry)),
                (constant!(ASOHOOK_Subentry), field!(Hook.h_SubEntry)),
                (constant!(ASOHOOK_Data), field!(Hook.h_Data)),
            ],
            Self::Interrupt => vec![
                (constant!(ASOINTR_Code), field!(Interrupt.is_Code)),
                (constant!(ASOINTR_Data), field!(Interrupt.is_Data)),
            ],
            Self::List => vec![(constant!(ASOLIST_Type), field!(List.lh_Type))],
            Self::Port => vec![
                (constant!(ASOPORT_Action), field!(MsgPort.mp_Flags)),
                (constant!(ASOPORT_Signal), field!(MsgPort.mp_SigBit)),
                (constant!(ASOPORT_Target), field!(MsgPort.mp_SigTask)),
                (constant!(ASOPORT_Pri), field!(Node.ln_Pri)),
                (constant!(ASOPORT_Name), field!(Node.ln_Name)),
            ],
            Self::Message => vec![
                (constant!(ASOMSG_ReplyPort), field!(Message.mn_ReplyPort)),
                (constant!(ASOMSG_Length), field!(Message.mn_Length)),
                (constant!(ASOMSG_Name), field!(Node.ln_Name)),
            ],
            Self::Semaphore => vec![
                (constant!(ASOSEM_Pri), field!(Node.ln_Pri)),
                (constant!(ASOSEM_Name), field!(Node.ln_Name)),
            ],
            Self::Mutex | Self::Pool | Self::ItemPool => Vec::new(),
        }
    }
}

async fn create_pool(sim: &Sim, tags: &Tags) -> Result<u32> {
    let (shared, public) = (constant!(MEMF_SHARED), constant!(MEMF_PUBLIC));
    let flags = tags.get(constant!(ASOPOOL_MFlags)).unwrap_or(0);
    let locked = tags.flag(constant!(ASOPOOL_LockMem), flags & (shared | public) != 0);
    let flags = flags & !(shared | public) | if locked { shared } else { 0 };
    pools::create(
        sim,
        flags,
        tags.flag(constant!(ASOPOOL_Protected), false),
        pools::is_shared(tags),
    )
    .await
}

async fn create(sim: &Sim, kind: Kind, tags: Tags) -> Result<u32> {
    if kind == Kind::Pool {
        return create_pool(sim, &tags).await;
    } else if kind == Kind::ItemPool {
        return item_pools::create(sim, &tags).await;
    }
    let (what, least, size_tag) = kind.layout();
    let pointer = |tag| {
        tags.get(tag)
            .filter(|&pointer| pointer != 0 && kind == Kind::Request)
    };
    let original = pointer(constant!(ASOIOR_Duplicate));
    if kind == Kind::Request && original.or(pointer(constant!(ASOIOR_ReplyPort))).is_none() {
        return Ok(0);
    }
    let original_size = original
        .map(|request| sim.get(request, field!(Message.mn_Length)))
        .transpose()?;
    let size = size_tag
        .and_then(|tag| tags.get(tag))
        .or(original_size)
        .unwrap_or(0)
        .max(least);
    // The autodocs ask for an override before a request or a message is used in an interrupt.
    let pageable = matches!(kind, Kind::Request | Kind::Message);
    let flags = if pageable { 0 } else { constant!(MEMF_PUBLIC) };
    let flags = tags.get(constant!(ASO_MemoryOvr)).unwrap_or(flags);
    let object = allocate(sim, by_flags(size, flags, what).cleared()).await?;
    if object == 0 {
        return Ok(0);
    }
    match kind {
        Kind::Request | Kind::Message => {
            if let Some((original, length)) = original.zip(original_size) {
                sim.write_bytes(object, &sim.read_bytes(original, length.min(size))?)?;
            }
            sim.set(object, field!(Node.ln_Type), constant!(NT_MESSAGE))?;
            sim.set(object, field!(Message.mn_Length), size)?;
        }
        Kind::Interrupt if !tags.flag(constant!(ASOINTR_SoftInt), false) => {
            sim.set(object, field!(Node.ln_Type), constant!(NT_INTERRUPT))?;
        }
        Kind::List => sim.new_list(object)?,
        Kind::Port => sim.init_port(object, sim.task().address, 0)?,
        Kind::Semaphore | Kind::Mutex => sim.init_semaphore(object)?,
        Kind::Interrupt | Kind::Hook | Kind::Pool | Kind::ItemPool => {}
    }
    for (tag, field) in kind.fields() {
        tags.get(tag)
            .map(|data| sim.set(object, field, data))
            .transpose()?;
    }
    let (list, copy, public) = match kind {
        Kind::Port if !give_signal(sim, object, &tags)? => {
            return sim.free(object, what).map(|_| 0);
        }
        Kind::Port => (
            field!(ExecBase.PortList),
            constant!(ASOPORT_CopyName),
            constant!(ASOPORT_Public),
        ),
        Kind::Semaphore => (
            field!(ExecBase.SemaphoreList),
            constant!(ASOSEM_CopyName),
            constant!(ASOSEM_Public),
        ),
        _ => return Ok(object),
    };
    let name = sim.node_name(object)?;
    if let Some(name) = name.as_ref().filter(|_| tags.flag(copy, false)) {
        let copy = sim.allocate_string(name);
        sim.with(|names: &mut CopiedNames| names.0.insert(object, copy));
        sim.set(object, field!(Node.ln_Name), copy)?;
    }
    if tags.flag(public, name.is_some()) {
        sim.make_public(list, object)?;
    }
    Ok(object)
}

/// Allocates a new port's signal, if it is to have one. Returns false if there is none left.
fn give_signal(sim: &Sim, port: u32, tags: &Tags) -> Result<bool> {
    let given = tags
        .get(constant!(ASOPORT_Signal))
        .is_some_and(|bit| bit as i8 != -1);
    if given || !tags.flag(constant!(ASOPORT_AllocSig), true) {
        return Ok(true);
    }
    let Some(bit) = tasks::allocate_signal(sim, None) else {
        return Ok(false);
    };
    let flags = sim.get(port, field!(MsgPort.mp_Flags))?;
    sim.set(
        port,
        field!(MsgPort.mp_Flags),
        flags | constant!(PF_SIGALLOC),
    )?;
    sim.set(port, field!(MsgPort.mp_SigBit), bit).map(|()| true)
}

fn delete(sim: &Sim, kind: Kind, object: u32) -> Result<u32> {
    match kind {
        _ if object == 0 => return Ok(0),
        Kind::Pool => return pools::delete(sim, object).map(|()| 0),
        Kind::ItemPool => return item_pools::delete(sim, object).map(|()| 0),
        Kind::Request => devices::check_not_pending(sim, object)?,
        Kind::Port if sim.get(object, field!(MsgPort.mp_Flags))? & constant!(PF_SIGALLOC) != 0 => {
            tasks::free_signal(sim, sim.get(object, field!(MsgPort.mp_SigBit))?)?;
        }
        _ => {}
    }
    sim.make_private(object)?;
    if let Some(name) = sim.with(|names: &mut CopiedNames| names.0.remove(&object)) {
        sim.free(name, "string")?;
    }
    sim.free(object, kind.layout().0)
}
