//! Interfaces: a pointer to a table, and a method and the position of each slot.

use std::fmt::Write as _;

use crate::Result;
use crate::types::Types;

/// Library, interface, and the name of its type in the SDK.
const INTERFACES: &[(&str, &str, &str)] = &[
    ("exec.library", "main", "ExecIFace"),
    ("exec.library", "debug", "DebugIFace"),
    ("exec.library", "MMU", "MMUIFace"),
    ("dos.library", "main", "DOSIFace"),
    ("elf.library", "main", "ElfIFace"),
    ("expansion.library", "main", "ExpansionIFace"),
    ("timer.device", "main", "TimerIFace"),
    (
        "performancemonitor.resource",
        "main",
        "PerformanceMonitorIFace",
    ),
    ("utility.library", "main", "UtilityIFace"),
    ("locale.library", "main", "LocaleIFace"),
    ("bsdsocket.library", "main", "SocketIFace"),
    ("commodities.library", "main", "CommoditiesIFace"),
    ("icon.library", "main", "IconIFace"),
    ("intuition.library", "main", "IntuitionIFace"),
    ("graphics.library", "main", "GraphicsIFace"),
    ("asl.library", "main", "AslIFace"),
];

pub fn generate(code: &mut String, slots: &[Vec<String>], types: &Types) -> Result<()> {
    for (library, interface, name) in INTERFACES {
        writeln!(
            code,
            "#[derive(Clone, Copy)] #[repr(transparent)]
            pub struct {name}(pub NonNull<Interface>);
            impl From<NonNull<Interface>> for {name} {{
                fn from(interface: NonNull<Interface>) -> Self {{ Self(interface) }}
            }}
            impl {name} {{"
        )?;
        for row in slots
            .iter()
            .filter(|row| row[0] == *library && row[1] == *interface)
        {
            let callable = !row[5]
                .split(',')
                .any(|source| source == "p" || source == "u");
            if let Some(method) = method(&row[2], &row[3], &row[4], types).filter(|_| callable) {
                code.push_str(&method);
            }
        }
        code.push_str("}\n");
    }
    Ok(())
}

/// The Rust source of one slot's method; `None` for a signature with `...` or a type that is not
/// known.
fn method(name: &str, offset: &str, signature: &str, types: &Types) -> Option<String> {
    let (result, parameters) = signature.strip_suffix(')')?.split_once('(')?;
    let result = match result {
        "void" => String::new(),
        _ => format!("-> {}", types.rust(result)?),
    };
    let (mut declared, mut passed) = (String::new(), String::new());
    for (index, parameter) in parameters.split_terminator(',').enumerate() {
        declared += &format!(", a{index}: {}", types.rust(parameter)?);
        passed += &format!(", a{index}");
    }
    Some(format!(
        "pub const SLOT_{name}: u32 = {offset};
        #[inline] pub unsafe fn {name}(self{declared}) {result} {{
            type Slot = unsafe extern \"C\" fn(this: NonNull<Interface>{declared}) {result};
            // SAFETY: the caller vouches for the interface; the ABI row gives the slot and its type.
            unsafe {{ self.0.byte_add({offset}).cast::<Slot>().read()(self.0{passed}) }}
        }}\n"
    ))
}
