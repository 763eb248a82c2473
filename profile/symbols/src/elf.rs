//! The section headers of a big-endian, 32-bit PowerPC ELF file.
//!
//! They are checked here before `elf.library` is shown the file.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_recording::LinkAddress;
use object::elf::{self, SectionFlags, SectionType};
use object::{BigEndian, Pod, pod};

use crate::fault::Fault;
use crate::reader::{Reader, load};
use crate::system::File;
use crate::text::{before_zero, decode};

type FileHeader = elf::FileHeader32<BigEndian>;
type SectionHeader = elf::SectionHeader32<BigEndian>;

/// Longer than the name of any section that is looked for.
const LONGEST_SECTION_NAME: usize = 32;

pub struct Section {
    name: Vec<u8>,
    pub kind: SectionType,
    flags: SectionFlags,
    pub address: LinkAddress,
    pub size: u32,
    /// The index of the section that has its strings or symbols.
    pub link: u32,
    /// In a table of relocations, the index of the section that they apply to.
    pub info: u32,
    /// Where its bytes are, unless the file has none or they lie outside it.
    pub bytes: Option<Range<u32>>,
}

impl Section {
    pub fn is(&self, name: &str) -> bool {
        self.name == name.as_bytes()
    }

    pub fn is_compressed(&self) -> bool {
        self.flags.contains(elf::SHF_COMPRESSED)
    }

    /// Whether it is the old kind of PLT, whose code is not in the file.
    pub fn is_written_by_loader(&self) -> bool {
        self.is_code() && self.is(".plt")
    }

    pub fn is_loaded(&self) -> bool {
        self.flags.contains(elf::SHF_ALLOC)
    }

    pub fn is_writable(&self) -> bool {
        self.flags.contains(elf::SHF_WRITE)
    }

    pub fn is_code(&self) -> bool {
        self.is_loaded() && self.flags.contains(elf::SHF_EXECINSTR)
    }

    /// Whether it should have bytes, but they are not in the file.
    pub fn is_lost(&self) -> bool {
        self.bytes.is_none() && self.kind != elf::SHT_NOBITS
    }
}

pub struct Elf<'a> {
    pub path: String,
    pub file: Box<dyn File + 'a>,
    pub sections: Vec<Section>,
    pub is_shared_object: bool,
}

/// The whole entries of a table.
pub fn entries<T: Pod>(bytes: &[u8]) -> &[T] {
    let table = pod::slice_from_bytes(bytes, bytes.len() / size_of::<T>());
    table.map_or(&[], |(entries, _)| entries)
}

/// Whether a file begins like any ELF file.
pub fn is_elf(file: &dyn File) -> bool {
    let mut magic = [0; 4];
    file.read_at(0, &mut magic) && magic == elf::ELFMAG
}

impl<'a> Elf<'a> {
    pub fn read(path: &str, file: Box<dyn File + 'a>) -> Result<Self, Fault> {
        let header = load(&*file, 0..size_of::<FileHeader>() as u32)?;
        let header: &FileHeader = entries(&header).first().ok_or(Fault::Damaged)?;
        let ident = &header.e_ident;
        let is_powerpc = (ident.magic, ident.class, ident.data)
            == (elf::ELFMAG, elf::ELFCLASS32, elf::ELFDATA2MSB)
            && header.e_machine.get(BigEndian) == elf::EM_PPC;
        if !is_powerpc {
            return Err(Fault::OtherBuild);
        } else if usize::from(header.e_shentsize.get(BigEndian)) != size_of::<SectionHeader>() {
            return Err(Fault::Damaged);
        }
        let (start, count) = (header.e_shoff.get(BigEndian), header.e_shnum.get(BigEndian));
        let end = start.checked_add(u32::from(count) * size_of::<SectionHeader>() as u32);
        let table = load(&*file, start..end.ok_or(Fault::Damaged)?)?;
        let headers: &[SectionHeader] = entries(&table);

        let file_size = file.size();
        let bytes = |header: &SectionHeader| {
            let start = header.sh_offset.get(BigEndian);
            let end = start.checked_add(header.sh_size.get(BigEndian))?;
            let has_bytes = header.sh_type.get(BigEndian) != elf::SHT_NOBITS;
            (has_bytes && end <= file_size).then_some(start..end)
        };
        let names = headers.get(usize::from(header.e_shstrndx.get(BigEndian).0));
        let names = names.and_then(bytes);
        let mut reader = Reader::new(&*file);
        let mut sections = Vec::new();
        sections
            .try_reserve_exact(count.into())
            .map_err(|_| Fault::OutOfMemory)?;
        for header in headers {
            let name = names
                .as_ref()
                .and_then(|t| reader.string(t, header.sh_name.get(BigEndian)));
            sections.push(Section {
                name: name
                    .filter(|name| name.len() < LONGEST_SECTION_NAME)
                    .unwrap_or_default(),
                kind: header.sh_type.get(BigEndian),
                flags: header.sh_flags.get_u64(BigEndian),
                address: LinkAddress(header.sh_addr.get(BigEndian)),
                size: header.sh_size.get(BigEndian),
                link: header.sh_link.get(BigEndian),
                info: header.sh_info.get(BigEndian),
                bytes: bytes(header),
            });
        }
        Ok(Self {
            path: path.into(),
            file,
            sections,
            is_shared_object: header.e_type.get(BigEndian) == elf::ET_DYN,
        })
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.is(name))
    }

    /// The bytes of the section called `name`, as the file has them.
    pub fn load(&self, name: &str) -> Option<Vec<u8>> {
        load(&*self.file, self.section(name)?.bytes.clone()?).ok()
    }

    pub fn build_id(&self) -> Option<Vec<u8>> {
        const NAME: &[u8] = b"GNU\0";
        let note = self.load(".note.gnu.build-id")?;
        let id = note.get(size_of::<elf::NoteHeader32<BigEndian>>() + NAME.len()..)?;
        Some(id.into())
    }

    /// The path with which the section called `name` begins.
    pub fn linked_file(&self, name: &str) -> Option<String> {
        Some(decode(before_zero(&self.load(name)?))).filter(|path| !path.is_empty())
    }

    /// The shared objects that it is linked with.
    pub fn needed(&self) -> Option<Vec<String>> {
        let (table, strings) = (self.load(".dynamic")?, self.load(".dynstr")?);
        let all = entries::<elf::Dyn32<BigEndian>>(&table).iter();
        let needed = all.filter(|it| it.d_tag.get_i64(BigEndian) == elf::DT_NEEDED);
        let names = needed.filter_map(|it| strings.get(it.d_val.get(BigEndian) as usize..));
        Some(names.map(|name| decode(before_zero(name))).collect())
    }

    /// Whether the code is left out, as `objcopy --only-keep-debug` does.
    pub fn is_debug_only(&self) -> bool {
        let mut code = self.sections.iter().filter(|s| s.is_code()).peekable();
        code.peek().is_some() && code.all(|s| s.kind == elf::SHT_NOBITS)
    }
}
