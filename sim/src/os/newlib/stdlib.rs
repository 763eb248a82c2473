//! Memory, sorting, random numbers, the environment and the locale.

use super::headers::{EOF, LCONV_SIZE, RAND_MAX};
use super::program::{
    allocate, allocate_aligned, call_dos, constant_text, fail, free, reent, store, with_program,
};
use crate::abi::constant;
use crate::kernel::access::to_latin1;
use crate::{Args, Library, Result, Sim, cost};

/// The longest value of a variable that `getenv` returns.
const VARIABLE_BYTES: usize = 1024;

pub fn add_calls(newlib: &mut Library) {
    for name in ["__getreent", "__errno"] {
        newlib.call(name, cost::TRIVIAL, async |sim, _| reent(sim));
    }
    newlib.call("malloc", cost::MODERATE, async |sim, args| {
        malloc(sim, args[0])
    });
    newlib.call("calloc", cost::MODERATE, async |sim, args| {
        let size = args[0].saturating_mul(args[1]);
        let block = malloc(sim, size)?;
        if block != 0 {
            sim.memory.fill(block, size, 0);
            sim.spend(cost::bytes(size)).await;
        }
        Ok(block)
    });
    newlib.call("realloc", cost::MODERATE, realloc);
    newlib.call("free", cost::MODERATE, async |sim, args| free(sim, args[0]));
    newlib.call("posix_memalign", cost::MODERATE, async |sim, args| {
        if !args[1].is_power_of_two() || args[1] < 4 {
            return Ok(constant!(EINVAL));
        }
        match allocate_aligned(sim, args[2], args[1]) {
            0 => Ok(constant!(ENOMEM)),
            block => sim.write_u32(args[0], block).map(|()| 0),
        }
    });
    newlib.call("strdup", cost::MODERATE, async |sim, args| {
        let text = [to_latin1(&sim.read_string(args[0])?), vec![0]].concat();
        let block = malloc(sim, text.len() as u32)?;
        if block != 0 {
            sim.write_bytes(block, &text)?;
        }
        Ok(block)
    });
    newlib.call("qsort", cost::MODERATE, sort);
    newlib.call("srand", cost::TRIVIAL, async |sim, args| {
        with_program(sim, |program| program.random = Some(args[0].into()));
        Ok(0)
    });
    newlib.call("rand", cost::TRIVIAL, async |sim, _| Ok(random(sim)));
    newlib.call("getenv", cost::MODERATE, get_variable);
    newlib.call("setlocale", cost::LIGHT, async |sim, args| {
        let is_c = args[1] == 0 || matches!(&*sim.read_string(args[1])?, "" | "C" | "POSIX");
        if is_c { constant_text(sim, "C") } else { Ok(0) }
    });
    newlib.call("localeconv", cost::TRIVIAL, async |sim, _| {
        if with_program(sim, |program| program.conventions) == 0 {
            let conventions = store(sim, &[0; LCONV_SIZE as usize])?;
            sim.write_u32(conventions, constant_text(sim, ".")?)?;
            with_program(sim, |program| program.conventions = conventions);
        }
        Ok(with_program(sim, |program| program.conventions))
    });
    // Handlers are kept, but nothing raises a signal: Ctrl-C is not looked for.
    newlib.call("signal", cost::LIGHT, async |sim, args| {
        let old = with_program(sim, |program| {
            program.signal_handlers.insert(args[0], args[1])
        });
        Ok(old.unwrap_or(0))
    });
}

fn malloc(sim: &Sim, size: u32) -> Result<u32> {
    match allocate(sim, size) {
        0 => fail(sim, constant!(ENOMEM), 0),
        block => Ok(block),
    }
}

/// Always moves the block, so that a pointer to the old one is found out.
async fn realloc(sim: &Sim, args: Args) -> Result<u32> {
    let (old, block) = (args[0], malloc(sim, args[1])?);
    if old != 0 && block != 0 {
        let old_size = with_program(sim, |program| program.blocks.get(&old).copied());
        let kept = old_size.unwrap_or(0).min(args[1]);
        sim.write_bytes(block, &sim.read_bytes(old, kept)?)?;
        free(sim, old)?;
        sim.spend(cost::bytes(kept)).await;
    }
    Ok(block)
}

/// A binary insertion sort, since each comparison is a call into the program and must be awaited.
async fn sort(sim: &Sim, args: Args) -> Result<u32> {
    let [base, count, size, compare, ..] = args.registers;
    let mut sorted = Vec::new();
    for element in (0..count).map(|index| base + index * size) {
        let (mut low, mut high) = (0, sorted.len());
        while low < high {
            let middle = low.midpoint(high);
            sim.spend(cost::PER_ITEM).await;
            match sim
                .call_guest(compare, &[element, sorted[middle]])
                .await?
                .cast_signed()
            {
                ..0 => high = middle,
                _ => low = middle + 1,
            }
        }
        sorted.insert(low, element);
    }
    let elements = sorted.iter().map(|&element| sim.read_bytes(element, size));
    sim.write_bytes(base, &elements.collect::<Result<Vec<_>>>()?.concat())?;
    Ok(0)
}

/// C leaves the sequence open. This is Knuth's linear congruential generator of 64 bits.
fn random(sim: &Sim) -> u32 {
    with_program(sim, |program| {
        let state = program.random.get_or_insert(1);
        *state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (*state >> 32) as u32 & RAND_MAX
    })
}

async fn get_variable(sim: &Sim, args: Args) -> Result<u32> {
    let buffer = store(sim, &[0; VARIABLE_BYTES])?;
    let value = match call_dos(sim, "GetVar", &[args[0], buffer, VARIABLE_BYTES as u32, 0]).await? {
        EOF => 0,
        _ => constant_text(sim, &sim.read_string(buffer)?)?,
    };
    free(sim, buffer).map(|_| value)
}
