//! The intervals of `MEMORY` over time: the bytes that were held, and the weights of `--measure` as samples.

use std::collections::BTreeMap;

use hieronymus_recording::{Memory, Micros, Sample, SampleFlags, SiteId};
use hieronymus_report::{Figure, Resolved};

/// What the kept sites hold at a time, and the most since the time before.
pub struct Held {
    pub time: Micros,
    pub bytes: u64,
    pub peak: u64,
}

/// The recording's intervals up to the end of the range. A profile has checked them.
pub struct Allocations<'a> {
    resolved: &'a Resolved<'a>,
    before: &'a [Memory],
    within: &'a [Memory],
}

impl<'a> Allocations<'a> {
    pub fn new(resolved: &'a Resolved<'a>, all: &'a [Memory]) -> Self {
        let numbers = resolved.profile.memory().intervals();
        let (before, within) = numbers.map_or((&[][..], &[][..]), |it| {
            all[..=*it.end() as usize].split_at(*it.start() as usize)
        });
        Self {
            resolved,
            before,
            within,
        }
    }

    /// At the start of the first interval, and at the end of each.
    pub fn held(&self) -> Vec<Held> {
        let sites = self.resolved.profile.memory().sites();
        let keeps = sites.map(|it| self.resolved.keeps_call(it.site.task, it.site.stack));
        let is_kept = Vec::from_iter(keeps);
        let of = |site: SiteId, bytes: i128| if is_kept[site.0 as usize] { bytes } else { 0 };
        let moved = |start: u64, change: i128| (i128::from(start) + change).max(0) as u64;
        let step = |start: u64, interval: &Memory| {
            let allocated = interval
                .allocated
                .iter()
                .map(|it| of(it.site, it.bytes.into()));
            let freed = interval
                .freed
                .iter()
                .map(|it| -of(it.site, it.bytes.into()));
            moved(start, allocated.chain(freed).sum())
        };
        let mut bytes = self.before.iter().fold(0, step);
        let first = self.within.first().map(|it| Held {
            time: it.from,
            bytes,
            peak: bytes,
        });
        let mut latest = first.as_ref().map_or(0, |it| it.time);
        let rest = self.within.iter().map(|interval| {
            let rise = interval.peak.iter().map(|it| of(it.site, it.bytes.into()));
            let peak = moved(bytes, rise.sum());
            (bytes, latest) = (
                step(bytes, interval),
                interval.until.max(interval.from).max(latest),
            );
            Held {
                time: latest,
                bytes,
                peak: peak.max(bytes),
            }
        });
        first.into_iter().chain(rest).collect()
    }

    /// They add up to the weights that are kept. Each lies in the middle of the interval in which its blocks
    /// were allocated, since that decides which range has the interval. The peak lies in its own interval.
    pub fn samples(&self, figure: Figure) -> Vec<Sample> {
        let mut weights = self.resolved.site_weights(figure);
        let mut amounts = BTreeMap::<(u32, SiteId), u64>::new();
        if figure == Figure::Peak {
            let peak_time = self.resolved.profile.memory().peak_time;
            let interval = self.within.iter().find(|it| it.until >= peak_time);
            if let Some(&Memory { number, .. }) = interval.or(self.within.last()) {
                let sites = (0..).map(SiteId).zip(&weights);
                amounts.extend(sites.map(|(site, it)| ((number, site), it.weight)));
            }
        }
        for interval in self.within.iter().filter(|_| figure != Figure::Peak) {
            for new in &interval.allocated {
                let amount = if figure.is_bytes() {
                    new.bytes
                } else {
                    new.blocks
                };
                *amounts.entry((interval.number, new.site)).or_default() += amount;
            }
            let freed = interval.freed.iter();
            for freed in freed.filter(|it| figure == Figure::Left && !it.is_given_back) {
                let born = amounts.entry((interval.number - freed.age, freed.site));
                born.and_modify(|amount| *amount = amount.saturating_sub(freed.bytes));
            }
        }
        let mut samples = Vec::new();
        for ((number, site), amount) in amounts {
            let interval = &self.within[number as usize - self.before.len()];
            let site = &mut weights[site.0 as usize];
            let mut rest = amount.min(site.weight);
            site.weight -= rest;
            while rest != 0 && self.resolved.keeps(site.task, site.stack) {
                let weight = rest.try_into().unwrap_or(u32::MAX);
                rest -= u64::from(weight);
                samples.push(Sample {
                    time: (interval.from + interval.until).div_ceil(2),
                    task: site.task,
                    stack: site.stack,
                    weight,
                    flags: SampleFlags::empty(),
                });
            }
        }
        samples
    }
}
