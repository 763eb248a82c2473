//! Tells our own outputs from other files, by what every release has written into them.
//!
//! Other tools write most of these formats too, so each test looks for what only ours has.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use flate2::read::GzDecoder;
use hieronymus_recording::FileKind;

use crate::input::first_bytes;

/// So much of a file's start and of its end is looked at.
const SNIFFED: u64 = 1 << 16;
/// How the total begins that a flame graph and a `pprof` profile state.
const TOTALS: [&str; 4] = [
    "Running: ",
    "Waiting: ",
    "Ready: ",
    "Running, waiting and ready: ",
];
const CSV_HEADER: &str =
    "module,function,file,self_percent,total_percent,self,total,unit,waiting_seconds,ready_seconds";

/// What a file holds that is in an output's way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Empty,
    Recording,
    /// A page, an export or a differential flame graph of ours.
    Result,
    /// Anything else, and what cannot be read.
    Other,
}

impl Content {
    pub fn of(path: &Path) -> Self {
        Self::read(path).unwrap_or(Self::Other)
    }

    fn read(path: &Path) -> io::Result<Self> {
        // Opening a pipe would wait for its writer.
        if !path.symlink_metadata()?.is_file() {
            return Ok(Self::Other);
        }
        let mut file = File::open(path)?;
        let head = first_bytes(&file, SNIFFED)?;
        let is_result = match FileKind::of(&head) {
            _ if head.is_empty() => return Ok(Self::Empty),
            FileKind::Recording => return Ok(Self::Recording),
            FileKind::Program => false,
            FileKind::Gzip => is_pprof(GzDecoder::new(head.chain(file)))?,
            FileKind::Other => {
                let length = file.metadata()?.len();
                file.seek(SeekFrom::Start(length.saturating_sub(SNIFFED)))?;
                let tail = first_bytes(file, SNIFFED)?;
                let texts = [&head, &tail].map(|bytes| String::from_utf8_lossy(bytes));
                is_gmon(&head) || is_gperftools(&head, &tail) || is_text(&texts[0], &texts[1])
            }
        };
        Ok(if is_result { Self::Result } else { Self::Other })
    }
}

pub fn is_program(path: &Path) -> io::Result<bool> {
    let first = first_bytes(File::open(path)?, FileKind::BYTES as u64)?;
    Ok(FileKind::of_file(&path.to_string_lossy(), &first) == FileKind::Program)
}

fn is_text(head: &str, tail: &str) -> bool {
    let is_page = head.starts_with("<!doctype html>")
        && head.contains("content=\"default-src 'none';")
        && head.contains("<title>Hieronymus</title>");
    let is_firefox = head.starts_with("{\"meta\":") && head.contains("\"oscpu\":\"AmigaOS 4\"");
    let columns = head.strip_prefix(CSV_HEADER);
    let is_csv = columns.is_some_and(|it| it.trim_start_matches(",calls").starts_with("\r\n"));
    is_page || is_firefox || is_csv || is_flame_graph(head) || is_folded(head, tail)
}

fn is_flame_graph(head: &str) -> bool {
    let subtitle = head.split_once("<text id=\"subtitle\"");
    let subtitle = subtitle.and_then(|parts| parts.1.split_once('>'));
    let mut ours = TOTALS
        .into_iter()
        .chain(["Widths are from after.", "Widths are from the slower side."]);
    head.starts_with("<?xml") && subtitle.is_some_and(|it| ours.any(|text| it.1.starts_with(text)))
}

/// Each line is a task, then frames such as ``module`function``, and a count.
fn is_folded(head: &str, tail: &str) -> bool {
    let is_frame = |it: &str| it.contains('`') || ["[waiting]", "[ready]"].contains(&it);
    let is_stack = |stack: &str| {
        let parts = stack.split_once(';');
        parts.is_some_and(|(task, frames)| !task.contains('`') && frames.split(';').all(is_frame))
    };
    fn stack_of(line: &str) -> Option<&str> {
        let (stack, count) = line.rsplit_once(' ')?;
        count.parse::<u64>().ok().map(|_| stack)
    }
    let starts_well = match head.rsplit_once('\n') {
        Some((lines, _)) => lines
            .split('\n')
            .all(|it| stack_of(it).is_some_and(is_stack)),
        None => head.rsplit_once(';').is_some_and(|line| is_stack(line.0)),
    };
    let last_frame = tail.strip_suffix('\n').and_then(stack_of);
    let last_frame = last_frame.and_then(|it| it.rsplit([';', '\n']).next());
    starts_well && last_frame.is_some_and(is_frame)
}

/// Our first histogram begins at a sample. That of a `-pg` build begins with the program's code.
fn is_gmon(head: &[u8]) -> bool {
    const FIRST_BIN: usize = 53;
    let header = [&b"gmon\0\0\0\x01"[..], &[0; 13]].concat();
    let first = head.get(FIRST_BIN..FIRST_BIN + 2);
    head.starts_with(&header) && first.is_some_and(|bin| bin != [0, 0])
}

/// Only we write a record with a count of 0, which stands just before the trailer.
fn is_gperftools(head: &[u8], tail: &[u8]) -> bool {
    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|it| it.to_be_bytes()));
    let (empty, trailer) = (words(&[0, 1]), words(&[0, 1, 0]));
    let is_end = |bytes: &[u8]| bytes.starts_with(&empty) && bytes.ends_with(&trailer);
    head.starts_with(&words(&[0, 3, 0])) && tail.windows(24).any(is_end)
}

/// The message begins with a sample type, and its last string is the total.
fn is_pprof(mut message: impl Read) -> io::Result<bool> {
    /// The tags of the fields `sample_type` and `string_table`.
    const SAMPLE_TYPE: u8 = 1 << 3 | 2;
    const STRING: u8 = 6 << 3 | 2;
    /// The last string and the few numbers after it lie within so many bytes.
    const END: usize = 1024;
    let mut tail = first_bytes(&mut message, 1)?;
    if tail != [SAMPLE_TYPE] {
        return Ok(false);
    }
    loop {
        let read = message.by_ref().take(SNIFFED).read_to_end(&mut tail)?;
        tail.drain(..tail.len().saturating_sub(END));
        if read == 0 {
            break;
        }
    }
    let has = |total: &&str| {
        let mut fields = tail.windows(total.len() + 2);
        fields.any(|field| field[0] == STRING && field.ends_with(total.as_bytes()))
    };
    Ok(TOTALS.iter().any(has))
}
