//! The socket calls that wait.
//!
//! The peer lives in real time. So while a task waits for it, simulated time passes in slices, and
//! each slice first gives the peer as much real time.

use std::io::{ErrorKind, Write};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::base::break_mask;
use super::{Failure, Socket, SocketResult, errno_of, with_socket};
use crate::abi::{constant, field};
use crate::{Args, Sim, cost};

const SLICE: Duration = Duration::from_millis(10);

/// Whether a read or a write would not wait, after at most `patience` of real time.
fn is_ready(socket: &Socket, direction: PollFlags, patience: Duration) -> bool {
    let Some(connection) = &socket.connection else {
        return socket.error != 0;
    };
    let patience = Timespec::try_from(patience).unwrap_or_default();
    poll(
        &mut [PollFd::new(&**connection, direction)],
        Some(&patience),
    ) != Ok(0)
}

/// Waits for one slice of time. A break signal ends the call, and stays set.
async fn wait_a_slice(sim: &Sim, at_most: u64) -> SocketResult<()> {
    if sim.change_signals(sim.task().address, 0, 0) & break_mask(sim) != 0 {
        return Err(Failure::Errno(constant!(EINTR)));
    }
    Ok(sim
        .sleep(sim.seconds(SLICE.as_secs_f64()).min(at_most))
        .await?)
}

pub async fn send(sim: &Sim, args: Args) -> SocketResult<u32> {
    let socket = with_socket(sim, args[0], |socket| socket.clone())?;
    let connection = socket
        .connection
        .as_deref()
        .ok_or(Failure::Errno(constant!(ENOTCONN)))?;
    let waits = !socket.non_blocking && args[3] & constant!(MSG_DONTWAIT) == 0;
    let bytes = sim.read_bytes(args[1], args[2])?;
    let mut sent = 0;
    while sent < bytes.len() {
        let step = match { connection }.write(&bytes[sent..]) {
            Ok(count) => {
                sent += count;
                let _: () = sim.spend(cost::bytes(count as u64)).await;
                Ok(())
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock && waits => {
                is_ready(&socket, PollFlags::OUT, SLICE);
                wait_a_slice(sim, u64::MAX).await
            }
            Err(error) => Err(Failure::Errno(errno_of(&error))),
        };
        match step {
            Err(Failure::Errno(_)) if sent > 0 => break,
            other => other?,
        }
    }
    Ok(sent as u32)
}

/// Which of the sockets in the first word of a set are ready.
fn ready_in(
    sim: &Sim,
    set: u32,
    count: u32,
    direction: PollFlags,
    patience: Duration,
) -> SocketResult<u32> {
    let asked = if set == 0 { 0 } else { sim.read_u32(set)? };
    let mut ready = 0;
    for number in (0..count).filter(|number| asked >> number & 1 != 0) {
        ready |= u32::from(with_socket(sim, number, |socket| {
            is_ready(socket, direction, patience)
        })?) << number;
    }
    Ok(ready)
}

pub async fn wait_select(sim: &Sim, args: Args) -> SocketResult<u32> {
    let (count, sets, timeout, signals) = (args[0], [args[1], args[2], args[3]], args[4], args[5]);
    if count > u32::BITS {
        crate::Rule::UnmodelledCall.broken("more than 32 sockets")?;
    }
    let end = match timeout {
        0 => u64::MAX,
        _ => match [field!(TimeVal.Seconds), field!(TimeVal.Microseconds)]
            .map(|field| sim.get(timeout, field))
        {
            [Ok(seconds @ ..=100_000_000), Ok(micro @ ..1_000_000)] => {
                sim.now() + sim.microseconds(u64::from(seconds) * 1_000_000 + u64::from(micro))
            }
            [Err(fault), _] | [_, Err(fault)] => return Err(fault.into()),
            _ => return Err(Failure::Errno(constant!(EINVAL))),
        },
    };
    let (task, wanted) = (
        sim.task().address,
        if signals == 0 {
            0
        } else {
            sim.read_u32(signals)?
        },
    );
    let mut patience = Duration::ZERO;
    loop {
        let ready = [
            ready_in(sim, sets[0], count, PollFlags::IN, Duration::ZERO)?,
            ready_in(sim, sets[1], count, PollFlags::OUT, patience)?,
            0,
        ];
        let total = ready.iter().map(|set| set.count_ones()).sum();
        if total > 0 || sim.now() >= end || sim.change_signals(task, 0, 0) & wanted != 0 {
            let received = sim.change_signals(task, 0, wanted) & wanted;
            for (address, value) in sets.into_iter().zip(ready).chain([(signals, received)]) {
                (address != 0)
                    .then(|| sim.write_u32(address, value))
                    .transpose()?;
            }
            return Ok(total);
        }
        wait_a_slice(sim, end - sim.now()).await?;
        patience = SLICE;
    }
}
