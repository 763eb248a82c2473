//! `commodities.library`: brokers, and the filters, senders and translators below them.

use std::collections::BTreeMap;

use super::intuition::keys::Chord;
use super::outbox;
use crate::abi::{constant, field, struct_size};
use crate::memory::heap::Allocation;
use crate::{Args, Library, Result, Rule, Sim, cost};

const OBJECT: &str = "commodity object";

#[derive(Clone)]
enum Kind {
    /// A broker, with its port for commands, or 0.
    Broker(u32),
    /// A filter for one key. `None` matches nothing.
    Filter(Option<Chord>),
    Sender {
        port: u32,
        id: u32,
    },
    /// A translator that replaces each event with none.
    Swallower,
}

#[derive(Clone)]
struct Object {
    kind: Kind,
    is_active: bool,
    errors: u32,
    children: Vec<u32>,
}

#[derive(Default)]
struct Network {
    objects: BTreeMap<u32, Object>,
    brokers: Vec<u32>,
}

fn with_object<T>(sim: &Sim, address: u32, action: impl FnOnce(&mut Object) -> T) -> Result<T> {
    let result = sim.with(|all: &mut Network| all.objects.get_mut(&address).map(action));
    result.ok_or_else(|| Rule::BadArgument.fault(format!("{address:#x} is not a {OBJECT}")))
}

/// Returns 0 if there is no memory.
fn create(sim: &Sim, kind: Kind, errors: u32) -> u32 {
    let Some(address) = sim.allocate(Allocation::shared(4, OBJECT)) else {
        return 0;
    };
    let is_broker = matches!(kind, Kind::Broker(_));
    let object = Object {
        kind,
        is_active: !is_broker,
        errors,
        children: Vec::new(),
    };
    sim.with(|all: &mut Network| {
        all.objects.insert(address, object);
        all.brokers.extend(is_broker.then_some(address));
    });
    address
}

async fn create_broker(sim: &Sim, args: Args) -> Result<u32> {
    let get = |field| sim.get(args[0], field);
    for text in [
        field!(NewBroker.nb_Name),
        field!(NewBroker.nb_Title),
        field!(NewBroker.nb_Descr),
    ] {
        sim.read_string(get(text)?)?;
    }
    if args[1] != 0 || get(field!(NewBroker.nb_Unique))? != constant!(NBU_DUPLICATE) {
        return Rule::UnmodelledCall.broken("a unique broker, or one's error code");
    }
    Ok(
        match get(field!(NewBroker.nb_Version))? == constant!(NB_VERSION) {
            true => create(sim, Kind::Broker(get(field!(NewBroker.nb_Port))?), 0),
            false => 0,
        },
    )
}

async fn create_object(sim: &Sim, args: Args) -> Result<u32> {
    let (kind, errors) = match args[0] {
        kind if kind == constant!(CX_FILTER) && args[1] == 0 => (Kind::Filter(None), 0),
        kind if kind == constant!(CX_FILTER) => match sim.read_string(args[1])?.parse() {
            Ok(chord) => (Kind::Filter(Some(chord)), 0),
            Err(_) => (Kind::Filter(None), constant!(COERR_BADFILTER)),
        },
        kind if kind == constant!(CX_SEND) => (
            Kind::Sender {
                port: args[1],
                id: args[2],
            },
            0,
        ),
        kind if kind == constant!(CX_TRANSLATE) && args[1] == 0 => (Kind::Swallower, 0),
        kind => return Rule::UnmodelledCall.broken(format!("such a {OBJECT} of type {kind}")),
    };
    Ok(create(sim, kind, errors))
}

async fn attach(sim: &Sim, args: Args) -> Result<u32> {
    match (args[0], args[1]) {
        (0, child) => delete(sim, child)?,
        (parent, 0) => with_object(sim, parent, |it| it.errors |= constant!(COERR_NULLATTACH))?,
        (parent, child) => with_object(sim, parent, |it| it.children.push(child))?,
    }
    Ok(0)
}

fn delete(sim: &Sim, address: u32) -> Result<()> {
    if address == 0 {
        return Ok(());
    }
    for child in with_object(sim, address, |object| object.children.clone())? {
        delete(sim, child)?;
    }
    sim.with(|all: &mut Network| {
        all.objects.remove(&address);
        let lists = all.objects.values_mut().map(|object| &mut object.children);
        (lists.chain([&mut all.brokers])).for_each(|list| list.retain(|&at| at != address));
    });
    sim.free(address, OBJECT).map(drop)
}

async fn activate(sim: &Sim, args: Args) -> Result<u32> {
    let switch = |object: &mut Object| std::mem::replace(&mut object.is_active, args[1] != 0);
    Ok((args[0] != 0 && with_object(sim, args[0], switch)?).into())
}

/// A message has its type and its id in two private words after the `Message`.
fn send(sim: &Sim, port: u32, kind: u32, id: u32) -> Result<()> {
    let message = outbox::create(sim, port, struct_size!(Message) + 8)?;
    sim.write_u64(
        message + struct_size!(Message),
        u64::from(kind) << 32 | u64::from(id),
    )?;
    sim.put_message(port, message)
}

/// Passes a key through the commodities. Returns whether none swallowed it, so that a window gets
/// it.
pub fn pass(sim: &Sim, key: &Chord) -> Result<bool> {
    route(sim, key, &sim.with(|all: &mut Network| all.brokers.clone()))
}

fn route(sim: &Sim, key: &Chord, list: &[u32]) -> Result<bool> {
    for &address in list {
        let object = with_object(sim, address, |object| object.clone())?;
        let goes_on = match object.kind {
            _ if !object.is_active => true,
            Kind::Filter(chord) if !chord.as_ref().is_some_and(|chord| chord.matches(key)) => true,
            Kind::Filter(_) | Kind::Broker(_) => route(sim, key, &object.children)?,
            Kind::Sender { port, id } => {
                send(sim, port, constant!(CXM_IEVENT), id).map(|()| true)?
            }
            Kind::Swallower => false,
        };
        if !goes_on {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Sends every broker a command, as Exchange does.
pub fn command(sim: &Sim, command: u32) -> Result<()> {
    for broker in sim.with(|all: &mut Network| all.brokers.clone()) {
        if let Kind::Broker(port @ 1..) = with_object(sim, broker, |broker| broker.kind.clone())? {
            send(sim, port, constant!(CXM_COMMAND), command)?;
        }
    }
    Ok(())
}

pub fn install(sim: &Sim) -> Result<()> {
    let mut library = Library::new("commodities.library", "commodities.library");
    (library.call("CxBroker", cost::HEAVY, create_broker)).may_fail(0);
    (library.call("CreateCxObj", cost::HEAVY, create_object)).may_fail(0);
    library.call("AttachCxObj", cost::LIGHT, attach);
    library.call("ActivateCxObj", cost::LIGHT, activate);
    library.call("DeleteCxObjAll", cost::HEAVY, async |sim, args| {
        delete(sim, args[0]).map(|()| 0)
    });
    library.call("CxObjError", cost::TRIVIAL, async |sim, args| {
        match args[0] {
            0 => Ok(0),
            object => with_object(sim, object, |object| object.errors),
        }
    });
    for (name, word) in [("CxMsgType", 0), ("CxMsgID", 4)] {
        library.call(name, cost::TRIVIAL, async move |sim, args| {
            sim.read_u32(args[0] + struct_size!(Message) + word)
        });
    }
    library.install(sim).map(drop)
}
