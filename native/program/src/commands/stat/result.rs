//! What `stat` prints.

use alloc::format;
use alloc::string::{String, ToString};

use amiga_sys as sys;
use hieronymus_catalogs::Msg;
use hieronymus_counters::{Counts, EventSet};
use hieronymus_recording::Micros;
use hieronymus_report::number::{decimal, percent};

use crate::shell::Shell;

/// Each cache's misses, and its hits.
const CACHES: [(u32, u32); 4] = [
    (sys::PMCI_L1DCacheMiss, sys::PMCI_L1DCacheHits),
    (sys::PMCI_L1ICacheMiss, sys::PMCI_L1ICacheHits),
    (sys::PMCI_L2DCacheMiss, sys::PMCI_L2DCacheHits),
    (sys::PMCI_L2ICacheMiss, sys::PMCI_L2ICacheHits),
];

pub struct Totals {
    pub elapsed: Micros,
    pub cpu: Micros,
    pub counts: Option<(EventSet, Counts)>,
}

impl Totals {
    pub fn csv(&self) -> String {
        let mut csv = String::from("event,count\n");
        let mut row = |name: &str, count: u64| csv += &format!("{name},{count}\n");
        if let Some((set, counts)) = &self.counts {
            for (event, &count) in set.events().zip(counts) {
                row(event.name, count);
            }
        }
        row("elapsed-microseconds", self.elapsed);
        row("cpu-microseconds", self.cpu);
        csv
    }

    pub fn text(&self, shell: &Shell, subject: &str, mode: Msg) -> String {
        let row = |amount: String, name: &str, remark: String| {
            String::from(format!("{amount:>19}  {name:18}{remark}").trim_end()) + "\n"
        };
        let mut text = match &self.counts {
            Some((set, counts)) => {
                let mode = shell.catalog().format(mode, &[]);
                let mut text = text!(shell, StatTitle, subject, mode) + "\n\n";
                for (event, &count) in set.events().zip(counts) {
                    let remark = self.remark(shell, event.item, count);
                    text += &row(grouped(count), event.name, remark.unwrap_or_default());
                }
                text + "\n"
            }
            None => text!(shell, StatTitleTime, subject) + "\n\n",
        };
        let seconds = |time| decimal(time, 1_000_000, 3) + " s";
        let share = text!(shell, StatOfElapsed, percent(self.cpu, self.elapsed));
        text += &row(seconds(self.elapsed), &text!(shell, StatElapsed), "".into());
        text + &row(seconds(self.cpu), &text!(shell, StatCpu), share)
    }

    /// The most telling ratio that the other counts allow.
    fn remark(&self, shell: &Shell, item: u32, count: u64) -> Option<String> {
        let (set, counts) = self.counts.as_ref()?;
        let of = |item| counts.get(set.position(item)?).copied();
        let hits = CACHES.iter().find(|cache| cache.0 == item);
        let accesses = (hits.and_then(|cache| Some(of(cache.1)? + count)))
            .or(of(sys::PMCI_ValidEA).filter(|_| item == sys::PMCI_L1DCacheMiss));
        let divisor = |item| of(item).filter(|&count| count != 0);
        Some(match (item, accesses) {
            (sys::PMCI_CPUCycles, _) | (_, Some(0)) => return None,
            (sys::PMCI_Instr, _) => {
                let cycles = divisor(sys::PMCI_CPUCycles)?;
                text!(shell, StatPerCycle, decimal(count, cycles, 2))
            }
            (_, Some(accesses)) => text!(shell, StatMissRate, percent(count, accesses)),
            (_, None) => {
                let rate = decimal(count.saturating_mul(1000), divisor(sys::PMCI_Instr)?, 1);
                text!(shell, StatPerThousand, rate)
            }
        })
    }
}

/// A count with its thousands set off, such as `12,345,678`.
fn grouped(count: u64) -> String {
    let (digits, mut grouped) = (count.to_string(), String::new());
    for (at, digit) in digits.chars().enumerate() {
        if at != 0 && (digits.len() - at).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}
