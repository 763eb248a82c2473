//! One PowerPC instruction as text.

use hieronymus_recording::{LinkAddress, Run};
use hieronymus_report::text::{safe, short_name};
use powerpc::{Argument, Extension, Extensions, Ins, Opcode};

use super::spe;
use crate::image::Image;

/// A CPU's vector instructions. The same bits mean another instruction in each set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vectors {
    AltiVec,
    Spe,
    /// Such words are shown as numbers.
    Unknown,
}

impl Vectors {
    pub fn of(run: Option<&Run>) -> Self {
        match run {
            Some(run) if run.has_spe() => Self::Spe,
            // The Sams' CPUs use those bits for their multiply-and-add instructions.
            Some(run) if ["440E", "460E"].iter().any(|it| run.cpu.contains(it)) => Self::Unknown,
            Some(_) => Self::AltiVec,
            None => Self::Unknown,
        }
    }
}

/// The instruction at a link address. A branch shows where it goes, and a symbol that is there.
pub fn disassemble(image: &Image, address: LinkAddress, vectors: Vectors) -> Option<String> {
    let word = u32::from_be_bytes(*image.code(address, 4)?.first_chunk()?);
    Some(text(word, address, image, vectors))
}

fn text(word: u32, address: LinkAddress, image: &Image, vectors: Vectors) -> String {
    let extensions = match vectors {
        Vectors::AltiVec => Extensions::from_extension(Extension::AltiVec),
        Vectors::Spe | Vectors::Unknown => Extensions::none(),
    };
    let instruction = Ins::new(word, extensions);
    if vectors == Vectors::Spe
        && word >> 26 == spe::PRIMARY_OPCODE
        && let Some((mnemonic, operands)) = spe::decode(word)
    {
        return format!("{mnemonic:7} {operands}");
    }
    if let Some(text) = isel(word) {
        return text;
    }
    if instruction.op == Opcode::Illegal {
        return format!(".long   {word:#010x}");
    }
    let parsed = instruction.simplified();
    let target = instruction.branch_dest(address.0);
    let mut operands = String::new();
    let mut arguments = parsed.args_iter();
    while let Some(argument) = arguments.next() {
        if !operands.is_empty() {
            operands += ", ";
        }
        operands += &match (argument, target) {
            (Argument::BranchDest(_), Some(target)) => format!("{target:08x}"),
            (Argument::Offset(_), _) => {
                let base = arguments.next().map(ToString::to_string);
                format!("{argument}({})", base.unwrap_or_default())
            }
            _ => argument.to_string(),
        };
    }
    if let Some(name) = target.and_then(|target| image.symbol(LinkAddress(target))) {
        operands += &format!(" <{}>", safe(&short_name(&name)));
    }
    format!("{:7} {operands}", parsed.mnemonic)
        .trim_end()
        .into()
}

/// `isel`, which the embedded CPUs have and the disassembler lacks.
fn isel(word: u32) -> Option<String> {
    let field = |shift: u32| word >> shift & 31;
    let (target, first, second, bit) = (field(21), field(16), field(11), field(6));
    let first = if first == 0 {
        "0".into()
    } else {
        format!("r{first}")
    };
    (word >> 26 == 31 && field(1) == 15)
        .then(|| format!("isel    r{target}, {first}, r{second}, {bit}"))
}
