//! The ledger against a model that looks at every block.

extern crate std;

use std::collections::BTreeMap;
use std::vec::Vec;

use hieronymus_recording::{Memory, MemoryStop, SiteId, limits};

use super::ledger::Ledger;

const SITES: usize = 7;

#[derive(Clone, Copy)]
struct Live {
    site: usize,
    size: u32,
    pool: u32,
    born: u32,
}

/// One interval's sums: blocks and bytes.
#[derive(Debug, Default, PartialEq)]
struct Sums {
    allocated: BTreeMap<u32, [u64; 2]>,
    /// By site, age, and whether they were given back.
    freed: BTreeMap<(u32, u32, bool), [u64; 2]>,
    peak: [i64; SITES],
}

fn add(sums: &mut [u64; 2], blocks: u64, bytes: u64) {
    *sums = [sums[0] + blocks, sums[1] + bytes];
}

#[derive(Default)]
struct Model {
    live: BTreeMap<u32, Live>,
    number: u32,
    changes: [i64; SITES],
    sums: Sums,
}

impl Model {
    fn remove(&mut self, is_given_back: bool, is_meant: impl Fn(u32, &Live) -> bool) {
        for (_, it) in self.live.extract_if(.., |&key, it| is_meant(key, it)) {
            let key = (it.site as u32, self.number - it.born, is_given_back);
            add(self.sums.freed.entry(key).or_default(), 1, it.size.into());
            self.changes[it.site] -= i64::from(it.size);
        }
    }

    fn allocate(&mut self, key: u32, block: Live, is_given_back: bool) {
        self.remove(is_given_back, |other, _| other == key);
        self.live.insert(key, block);
        add(
            self.sums.allocated.entry(block.site as u32).or_default(),
            1,
            block.size.into(),
        );
        self.changes[block.site] += i64::from(block.size);
        if self.changes.iter().sum::<i64>() > self.sums.peak.iter().sum() {
            self.sums.peak = self.changes;
        }
    }
}

fn sums_of(interval: &Memory) -> Sums {
    let mut sums = Sums::default();
    for it in &interval.allocated {
        add(
            sums.allocated.entry(it.site.0).or_default(),
            it.blocks,
            it.bytes,
        );
    }
    for it in &interval.freed {
        add(
            sums.freed
                .entry((it.site.0, it.age, it.is_given_back))
                .or_default(),
            it.blocks,
            it.bytes,
        );
    }
    for it in &interval.peak {
        sums.peak[it.site.0 as usize] += it.bytes;
    }
    sums
}

#[test]
fn any_order_of_calls_gives_the_models_sums() {
    for seed in 0..30 {
        let mut dice = fastrand::Rng::with_seed(seed);
        let (mut ledger, mut model) = (Ledger::default(), Model::default());
        let sites = Vec::from_iter((0..SITES).map(|_| ledger.add_site()));
        let (addresses, rarity) = (
            [20, 500, 20_000][seed as usize % 3],
            [100, 3000][seed as usize % 2],
        );
        for _ in 0..if addresses > 500 { 12_000 } else { 4000 } {
            let (key, pool, site) = (
                16 * dice.u32(1..addresses),
                dice.u32(..4),
                dice.usize(..SITES),
            );
            match dice.u32(..rarity) {
                0 if pool != 0 => {
                    ledger.empty_pool(pool);
                    model.remove(false, |_, it| it.pool == pool);
                }
                1 => {
                    ledger.give_back(&|it| it == sites[site]);
                    model.remove(true, |_, it| it.site == site);
                }
                2..6 => {
                    let mut interval = Memory::default();
                    ledger.end_interval(&mut interval);
                    assert_eq!(
                        sums_of(&interval),
                        std::mem::take(&mut model.sums),
                        "seed {seed}"
                    );
                    (model.number, model.changes) = (model.number + 1, [0; SITES]);
                }
                roll if roll % 8 == 0 => ledger
                    .take(key)
                    .into_iter()
                    .for_each(|it| ledger.put_back(it).unwrap()),
                roll if roll % 8 < 3 => {
                    ledger
                        .take(key)
                        .into_iter()
                        .for_each(|it| ledger.release(it));
                    model
                        .live
                        .contains_key(&key)
                        .then(|| model.remove(false, |other, _| other == key));
                }
                _ => {
                    let (size, born, is_given_back) = (dice.u32(..1000), model.number, dice.bool());
                    ledger
                        .allocate(sites[site], [key, size, pool], |_| is_given_back)
                        .unwrap();
                    model.allocate(
                        key,
                        Live {
                            site,
                            size,
                            pool,
                            born,
                        },
                        is_given_back,
                    );
                }
            }
        }
    }
}

#[test]
fn the_table_takes_as_many_blocks_as_is_stated_and_no_more() {
    let mut ledger = Ledger::default();
    let site: SiteId = ledger.add_site();
    let mut allocate = |index: u32| ledger.allocate(site, [16 * index, 1, 0], |_| false);
    assert!((1..=limits::LIVE_BLOCKS).all(|index| allocate(index).is_ok()));
    assert_eq!(
        allocate(limits::LIVE_BLOCKS + 1),
        Err(MemoryStop::TableFull)
    );
}
