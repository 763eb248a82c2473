//! Writes `abi.h`, the ABI rows as C declarations.

use std::collections::HashSet;
use std::fmt::Write;

const CONSTANTS: &str = include_str!("../../../bindings/abi/constants.tsv");
const FIELDS: &str = include_str!("../../../bindings/abi/fields.tsv");
const VTABLES: &str = include_str!("../../../bindings/abi/vtables.tsv");

/// The interfaces that get a global: library, interface, and the `Name` in `IName` and
/// `struct NameIFace`. Where two have a method of one name, the first gets the macro.
const INTERFACES: [(&str, &str, &str); 11] = [
    ("exec.library", "main", "Exec"),
    ("exec.library", "debug", "Debug"),
    ("exec.library", "MMU", "MMU"),
    ("dos.library", "main", "DOS"),
    ("timer.device", "main", "Timer"),
    ("elf.library", "main", "Elf"),
    ("performancemonitor.resource", "main", "PerformanceMonitor"),
    ("utility.library", "main", "Utility"),
    ("locale.library", "main", "Locale"),
    ("commodities.library", "main", "Commodities"),
    ("graphics.library", "main", "Graphics"),
];

/// The types that `amiga.h` defines.
const TYPEDEFS: &str = "void int8 BYTE uint8 UBYTE int16 WORD BOOL uint16 UWORD int32 LONG BPTR \
                        BSTR uint32 ULONG Tag int64 uint64 APTR CONST_APTR STRPTR CONST_STRPTR";

fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().skip(1).map(|line| line.split('\t').collect())
}

fn is_typedef(name: &str) -> bool {
    TYPEDEFS.split(' ').any(|known| known == name)
}

pub fn generate() -> String {
    let mut header = Header::default();
    let fields: Vec<_> = rows(FIELDS).collect();
    for row in fields.iter().filter(|row| row[1] == "*") {
        header.structure(row[0], &fields);
    }
    for (library, interface, name) in INTERFACES {
        header.interface(library, interface, name);
    }
    header.text += &header.macros;
    for row in rows(CONSTANTS).filter(|row| row[1] != "NULL") {
        writeln!(header.text, "#define {} {}", row[1], row[2]).unwrap();
    }
    header.text
}

#[derive(Default)]
struct Header {
    text: String,
    /// These must follow all declarations, which they would otherwise rewrite.
    macros: String,
    structures: HashSet<String>,
    methods: HashSet<String>,
}

impl Header {
    /// Declares a struct after those that it embeds, and returns whether the rows have it.
    /// Every field sits at its row's offset, whichever rows there are.
    fn structure(&mut self, name: &str, fields: &[Vec<&str>]) -> bool {
        if self.structures.contains(name) {
            return true;
        }
        let own = || fields.iter().filter(|row| row[0] == name);
        let Some(whole) = own().find(|row| row[1] == "*") else {
            return false;
        };
        let number = |text: &str| text.parse::<u32>().expect("offsets and sizes are decimal");
        let mut body = String::new();
        let mut end = 0;
        for row in own().filter(|row| !row[1].contains(['*', '.'])) {
            let (offset, size) = (number(row[2]), number(row[3]));
            if offset >= end {
                body += &padding(end, offset);
                body += &self.field(row[1], size, row[4], fields);
                end = offset + size;
            }
        }
        body += &padding(end, number(whole[3]));
        writeln!(
            self.text,
            "struct __attribute__((packed)) {name} {{\n{body}}};"
        )
        .unwrap();
        self.structures.insert(name.to_owned())
    }

    fn field(&mut self, name: &str, size: u32, c_type: &str, fields: &[Vec<&str>]) -> String {
        let (element, count) = c_type.split_at(c_type.find('[').unwrap_or(c_type.len()));
        let embedded = element.strip_prefix("struct ");
        let declared = if element.contains('*') {
            value_type(element)
        } else if is_typedef(element) || embedded.is_some_and(|name| self.structure(name, fields)) {
            element
        } else if count.is_empty() && matches!(size, 1 | 2 | 4) {
            return format!("    uint{} {name};\n", size * 8);
        } else {
            return format!("    uint8 {name}[{size}];\n");
        };
        format!("    {declared} {name}{count};\n")
    }

    fn interface(&mut self, library: &str, interface: &str, name: &str) {
        let mut body = String::from("    struct InterfaceData Data;\n");
        let mut end = 60;
        for row in rows(VTABLES).filter(|row| row[0] == library && row[1] == interface) {
            let (method, offset) = (row[2], row[3].parse().expect("offsets are decimal"));
            body += &padding(end, offset);
            end = offset + 4;
            // The variadic forms have a calling convention that this compiler lacks.
            let Some((result, parameters)) =
                row[4].split_once('(').filter(|_| !row[4].contains("..."))
            else {
                writeln!(body, "    APTR {method};").unwrap();
                continue;
            };
            let parameters: String = (parameters.strip_suffix(')').into_iter())
                .flat_map(parameter_types)
                .map(|parameter| format!(", {parameter}"))
                .collect();
            writeln!(
                body,
                "    {} (*{method})(APTR{parameters});",
                value_type(result)
            )
            .unwrap();
            if !matches!(method, "Obtain" | "Release") && self.methods.insert(method.to_owned()) {
                let call = format!("{method}(I{name}, ##__VA_ARGS__)");
                writeln!(self.macros, "#define {method}(...) {call}").unwrap();
            }
        }
        let global = format!("struct {name}IFace *I{name};");
        writeln!(
            self.text,
            "struct {name}IFace {{\n{body}}};\nextern {global}"
        )
        .unwrap();
        let definition = format!("__attribute__((weak)) {global}");
        writeln!(self.text, "#ifdef DEFINE_INTERFACES\n{definition}\n#endif").unwrap();
    }
}

fn padding(from: u32, to: u32) -> String {
    match to - from {
        0 => String::new(),
        size => format!("    uint8 unnamed_{from}[{size}];\n"),
    }
}

/// The type of a field or result: its own where the header declares it, else one as wide.
fn value_type(c_type: &str) -> &str {
    let pointee = c_type
        .trim_start_matches("const ")
        .trim_end_matches([' ', '*']);
    if is_typedef(pointee) || (pointee.starts_with("struct ") && !pointee.contains('(')) {
        c_type
    } else if c_type.contains('*') {
        "APTR"
    } else {
        "uint32"
    }
}

/// Any pointer is accepted for a pointer, which spares guests the casts between a request's views.
fn parameter_types(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && depth == 0
    };
    (list.split(is_separator).map(str::trim))
        .filter(|parameter| !matches!(*parameter, "" | "void"))
        .map(|parameter| match parameter.contains('*') {
            true => "CONST_APTR",
            false => value_type(parameter),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Guest;

    #[test]
    fn the_compiler_puts_every_field_and_method_at_its_rows_offset() {
        let header = generate();
        let mut source = String::from("#include \"amiga.h\"\nint main(void) { return 0; }\n");
        let mut check = |value: String, expected: &str| {
            writeln!(
                source,
                "_Static_assert({value} == {expected}, \"{value}\");"
            )
            .unwrap();
        };
        for row in rows(FIELDS) {
            let (name, field) = (row[0], row[1]);
            let body = header.split(&format!(")) {name} {{")).nth(1).unwrap();
            let body = body.split('}').next().unwrap();
            if field == "*" {
                check(format!("sizeof(struct {name})"), row[3]);
            } else if [';', '[']
                .iter()
                .any(|end| body.contains(&format!(" {field}{end}")))
            {
                check(format!("offsetof(struct {name}, {field})"), row[2]);
            }
        }
        for (library, interface, name) in INTERFACES {
            for row in rows(VTABLES).filter(|row| row[0] == library && row[1] == interface) {
                check(format!("offsetof(struct {name}IFace, {})", row[2]), row[3]);
            }
        }
        assert!(source.contains("offsetof(struct ExecBase, ThisTask) == 276"));
        Guest::c("layout", &source).build();
    }
}
