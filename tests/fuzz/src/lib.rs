//! Gives any bytes to a parser, and checks what comes out. A panic is a fault.

use hieronymus_catalogs::English;
use hieronymus_recording::{
    Decoder, Event, Fingerprint, Function, Module, ModuleId, ModuleKind, NameSource, Names, Segment,
};
use hieronymus_report::{Figure, Format, Options, Profile, render};
use hieronymus_symbols::{Request, name};

/// Tells whether the input was understood to the end, as a seed must be.
pub type Parser = fn(&[u8]) -> bool;

pub fn parser(target: &str) -> Option<Parser> {
    Some(match target {
        "recording" => |input| recording(input) | recording(&with_checksums(input)),
        "stabs" | "dwarf" => |input| names("game", input).is_some_and(|n| !n.lines.is_empty()),
        "map" => {
            |input| names("game.map", input).is_some_and(|n| n.source == NameSource::LinkerMap)
        }
        _ => return None,
    })
}

fn decode(pieces: std::slice::Chunks<u8>) -> Vec<Event> {
    let (mut decoder, mut events) = (Decoder::new(), Vec::new());
    let mut sink = |event| events.push(event);
    // An error is a right answer to most inputs.
    pieces.for_each(|piece| _ = decoder.feed(piece, &mut sink));
    let _ = decoder.finish(&mut sink);
    events
}

fn recording(input: &[u8]) -> bool {
    let events = decode(input.chunks(usize::MAX));
    assert!(
        events == decode(input.chunks(61)),
        "a stream gives what a file gives"
    );
    let views: [fn(&mut Options); 5] = [
        |_| {},
        |options| (options.format, options.from) = (Format::Folded, Some(1500)),
        |options| (options.tree, options.lines, options.spikes) = (true, true, true),
        |options| (options.binary, options.callers) = (Some("game".into()), Some("draw".into())),
        |options| (options.measure, options.from) = (Some(Figure::Peak), Some(1500)),
    ];
    let rendered = views.map(|choose| {
        let mut options = Options::default();
        choose(&mut options);
        let mut profile = Profile::new(&options);
        events.iter().for_each(|event| profile.add(event.clone()));
        let (mut text, mut notes) = (String::new(), String::new());
        let result = render(&profile, &options, &English, &mut text, &mut notes);
        let is_obeyed = |letter: char| letter.is_control() && letter != '\n';
        assert!(!(text + &notes).contains(is_obeyed), "names stay text");
        result.is_ok()
    });
    rendered[0]
}

/// Mends the checksums of every chunk, so that changed bytes reach the code behind them. The head
/// is described in `docs/recording-format.md`.
fn with_checksums(input: &[u8]) -> Vec<u8> {
    let mut bytes = input.to_vec();
    let mut rest = &mut bytes[..];
    while let Some((head, body)) = rest.split_first_chunk_mut::<15>() {
        let claimed = u32::from_be_bytes([head[5], head[6], head[7], head[8]]);
        let payload;
        (payload, rest) = body.split_at_mut(body.len().min(claimed as usize));
        head[5..9].copy_from_slice(&(payload.len() as u32).to_be_bytes());
        let check = crc32fast::hash(&head[..9]) as u16;
        head[9..11].copy_from_slice(&check.to_be_bytes());
        head[11..].copy_from_slice(&crc32fast::hash(payload).to_be_bytes());
    }
    bytes
}

/// The input is the size of the module's code, in two bytes, and then the file. The module has no
/// fingerprint, so any file with code of that size is taken for its own.
fn names(path: &str, input: &[u8]) -> Option<Names> {
    let (size, file) = input.split_first_chunk()?;
    let size = u32::from(u16::from_be_bytes(*size));
    let module = Module {
        id: ModuleId(1),
        path: "game".into(),
        kind: ModuleKind::File,
        segments: vec![Segment {
            offset: 0,
            address: 0x7f00_0000,
            size: Some(size),
            fingerprint: Fingerprint::default(),
        }],
    };
    let request = Request {
        module: &module,
        slots: &[],
        code: &[],
        offsets: &Vec::from_iter((0..size).step_by(8).take(64)),
        unsettled: &[],
        known: None,
        lines: true,
        inlined: true,
        places: &[],
    };
    let names = name(&&[(path, file)][..], &request);
    let apart =
        |a: &Function, b: &Function| u64::from(a.start) + u64::from(a.size) <= b.start.into();
    assert!(names.functions.is_sorted_by(apart));
    assert!(names.lines.is_sorted_by_key(|line| line.offset));
    assert!(
        names
            .lines
            .iter()
            .all(|line| (line.file as usize) < names.files.len())
    );
    Some(names)
}
