//! `gmon.out` for `gprof`: big-endian, 32 bits, at the link addresses of one module.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anyhow::Result;
use hieronymus_recording::LinkAddress;
use hieronymus_report::Resolved;
use hieronymus_report::number::{percent, scale};

use crate::image::Subject;
use crate::measure::Measure;
use crate::stack_tree;

const HISTOGRAM: u8 = 0;
const ARC: u8 = 1;
/// The most that a bin, which is one instruction, can count in one record.
const FULL_BIN: u64 = u16::MAX as u64;
/// A record ends after this many bytes of code without a sample.
const LONGEST_GAP: u32 = 4096;
/// The bin for the time in other modules. `gprof` counts a bin that lies below every function in
/// its total alone, so its shares then match the report's.
const ELSEWHERE: u32 = 0;

pub fn write(resolved: &Resolved, notes: &mut String) -> Result<Vec<u8>> {
    let (tree, own) = super::counted_frames(resolved, notes)?;
    let subject = Subject::choose(resolved)?;
    // Each node's address if it is in the subject, and that of the nearest caller that is. So a call
    // back from a library is an arc from the function that called the library.
    let addresses = stack_tree::inherit(&tree.nodes, |above, &frame| {
        let caller = above.and_then(|(address, caller): (Option<u32>, _)| address.or(caller));
        (subject.link_address(frame).map(|it| it.0), caller)
    });
    let (mut bins, mut elsewhere) = (BTreeMap::new(), 0);
    for (&weight, (address, _)) in own.iter().zip(&addresses).filter(|it| *it.0 != 0) {
        match address {
            Some(address) => *bins.entry(address & !3).or_insert(0) += weight,
            None => elsewhere += weight,
        }
    }
    let totals = stack_tree::totals(&tree.nodes, own);
    let arc = |at: usize| (addresses[at].1.zip(addresses[at].0)).filter(|_| totals[at] != 0);
    let mut arcs = BTreeMap::from_iter(stack_tree::sum_once(&tree.nodes, &totals, arc));
    if elsewhere != 0 {
        let (share, name) = (percent(elsewhere, resolved.total()), subject.name());
        writeln!(
            notes,
            "{share} was outside {name}. gprof has that in its total, but in no row."
        )?;
        let mut sections = subject.info.names.iter().flat_map(|names| &names.sections);
        if sections.all(|section| section.link_address.0 >= ELSEWHERE + 8) {
            bins.insert(ELSEWHERE, elsewhere);
        }
    }

    let mut file = File::new(resolved);
    file.histogram(&bins);
    arcs.values_mut()
        .for_each(|weight| *weight = file.count(*weight).max(1));
    let counted = counted_arcs(resolved, &subject);
    if !counted.is_empty() {
        // gprof sums all arcs into a function, so samples must not be among its real calls.
        let names = subject.info.names.as_deref();
        let start = |link| Some(names?.function(subject.offset(LinkAddress(link))?)?.start);
        let entered = BTreeSet::from_iter(counted.keys().map(|arc| start(arc.1)));
        arcs.retain(|arc, _| !entered.contains(&start(arc.1)));
        arcs.extend(counted);
        *notes += "The calls of counted functions are real ones. Those from other modules read as \
                   calls from the first function of the file.\n";
    }
    for ((caller, callee), count) in arcs {
        file.bytes.push(ARC);
        file.words(&[caller, callee, count.min(i32::MAX as u64) as u32]);
    }
    Ok(file.bytes)
}

/// The counted calls into the subject. `gprof` drops an arc that begins in no function of the file.
fn counted_arcs(resolved: &Resolved, subject: &Subject) -> BTreeMap<(u32, u32), u64> {
    let sections = subject.info.names.iter().flat_map(|names| &names.sections);
    let first = sections.map(|section| section.link_address).min();
    let mut arcs = BTreeMap::new();
    for count in &resolved.profile.counts().calls {
        let (call, entry) = resolved.call_site(count.stack);
        if resolved.keeps_call(count.task, count.stack)
            && let Some(callee) = subject.link_address(entry)
            && let Some(caller) = subject.link_address(call).or(first)
        {
            *arcs.entry((caller.0, callee.0)).or_default() += count.calls;
        }
    }
    arcs
}

struct File {
    bytes: Vec<u8>,
    /// The weight of one count. `gprof` sums a bin in 32 bits, so large counts are divided.
    divisor: u64,
    /// How many counts make one `unit`.
    rate: u32,
    unit: String,
}

impl File {
    fn new(resolved: &Resolved) -> Self {
        let measure = Measure::counted(resolved);
        let prefixes = ["", "k", "M", "G", "T"].into_iter().zip(0..);
        let mut scales = prefixes.map(|(prefix, power)| (prefix, 1000_u64.pow(power)));
        let fits = scales.find(|scale| resolved.total() / scale.1 <= i32::MAX as u64);
        let (prefix, divisor) = fits.expect("the last divisor leaves less than 31 bits");
        let mut file = Self {
            bytes: b"gmon".to_vec(),
            divisor,
            rate: measure
                .event
                .as_ref()
                .map_or(resolved.profile.rate(), |_| 1),
            unit: format!("{prefix}{}", measure.unit()),
        };
        file.words(&[1, 0, 0, 0]);
        file
    }

    fn count(&self, weight: u64) -> u64 {
        scale(weight, 1, self.divisor)
    }

    fn words(&mut self, words: &[u32]) {
        self.bytes
            .extend(words.iter().flat_map(|word| word.to_be_bytes()));
    }

    /// Two records may cover the same range, but must not overlap in part. So a bin that overflows
    /// gets records of its own, and its neighbours are written once.
    fn histogram(&mut self, bins: &BTreeMap<u32, u64>) {
        let counts = bins
            .iter()
            .map(|(&address, &weight)| (address, self.count(weight)));
        let counts: Vec<_> = counts.collect();
        let joined =
            |a: &(u32, u64), b: &(u32, u64)| b.0 - a.0 <= LONGEST_GAP && a.1.max(b.1) <= FULL_BIN;
        for run in counts.chunk_by(joined) {
            let (low, mut first) = run[0];
            while first > FULL_BIN {
                self.record(low, &[u16::MAX]);
                first -= FULL_BIN;
            }
            let mut values = vec![first as u16];
            for &(address, count) in &run[1..] {
                values.resize((address - low) as usize / 4, 0);
                values.push(count as u16);
            }
            self.record(low, &values);
        }
    }

    fn record(&mut self, low: u32, values: &[u16]) {
        let length = values.len() as u32;
        self.bytes.push(HISTOGRAM);
        self.words(&[low, low.wrapping_add(4 * length), length, self.rate]);
        // Fifteen bytes of name, the last of which ends it, and then its letter.
        let mut unit = [0; 16];
        let letters = self.unit.bytes().filter(u8::is_ascii);
        unit[..14]
            .iter_mut()
            .zip(letters)
            .for_each(|(byte, letter)| *byte = letter);
        unit[15] = unit[0];
        self.bytes.extend(unit);
        self.bytes
            .extend(values.iter().flat_map(|value| value.to_be_bytes()));
    }
}
