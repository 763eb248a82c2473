//! The functions of `math.h`. None sets `errno`.

use crate::{Library, cost};

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// From a library of Rust's own, so that a run is the same on every host.
const UNARY: [(&str, Unary); 15] = [
    ("acos", libm::acos),
    ("asin", libm::asin),
    ("atan", libm::atan),
    ("ceil", libm::ceil),
    ("cos", libm::cos),
    ("cosh", libm::cosh),
    ("exp", libm::exp),
    ("floor", libm::floor),
    ("log", libm::log),
    ("log10", libm::log10),
    ("sin", libm::sin),
    ("sinh", libm::sinh),
    ("sqrt", libm::sqrt),
    ("tan", libm::tan),
    ("tanh", libm::tanh),
];
const BINARY: [(&str, Binary); 3] = [
    ("atan2", libm::atan2),
    ("fmod", libm::fmod),
    ("pow", libm::pow),
];

pub fn add_calls(newlib: &mut Library) {
    for (name, function) in UNARY {
        newlib.call(name, cost::LIGHT, async move |sim, _| {
            sim.set_float_register(1, function(sim.float_register(1)));
            Ok(0)
        });
    }
    for (name, function) in BINARY {
        newlib.call(name, cost::MODERATE, async move |sim, _| {
            sim.set_float_register(1, function(sim.float_register(1), sim.float_register(2)));
            Ok(0)
        });
    }
    for name in ["lrint", "lrintf"] {
        newlib.call(name, cost::TRIVIAL, async |sim, _| {
            Ok((libm::rint(sim.float_register(1)) as i32).cast_unsigned())
        });
    }
    newlib.call("ldexp", cost::LIGHT, async |sim, args| {
        sim.set_float_register(1, libm::ldexp(sim.float_register(1), args[0].cast_signed()));
        Ok(0)
    });
    newlib.call("frexp", cost::LIGHT, async |sim, args| {
        let (fraction, exponent) = libm::frexp(sim.float_register(1));
        sim.set_float_register(1, fraction);
        sim.write_u32(args[0], exponent.cast_unsigned()).map(|()| 0)
    });
}
