//! The stretches of a run that are least like the rest: hitches, and whole scenes.

mod features;
mod scene;
mod search;
mod usual;

use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_recording::Micros;

use super::culprits::Culprit;
use crate::model::resolved::Resolved;
use crate::model::series::pool::Stretch;
use features::{Features, WHOLE};
use scene::Scene;
use search::{Found, Search};
use usual::RUNNING_MARGIN;

/// With fewer windows, nothing can be called usual.
pub const FEWEST_WINDOWS: usize = 20;
/// While a scene's feature has this share, what else is odd there is only a step of the scene.
const FILLING: u64 = WHOLE * 7 / 10;

/// A stretch of the run that is unlike the rest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spike {
    pub start: Micros,
    pub length: Micros,
    /// How far `start` and `length` may be off.
    pub error: Micros,
    pub culprits: Vec<Culprit>,
}

/// The spikes of a run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spikes {
    /// The longest comes first.
    pub longest: Vec<Spike>,
    /// How many were found.
    pub found: usize,
    /// Whether windows that may have held further ones were not kept.
    pub may_be_more: bool,
    /// The length of the windows that were compared.
    pub window: Micros,
}

impl Resolved<'_> {
    /// The `most` longest spikes, or all for 0. `None` if the run is too short to tell, or if the
    /// profile was made without `spikes`.
    pub fn spikes(&self, most: usize) -> Option<Spikes> {
        let series = self.series()?;
        let (pool, window) = (&series.windows.as_ref()?.pool, series.window);
        let stretches = pool.stretches.get(..);
        let stretches = stretches.filter(|all| all.len() >= FEWEST_WINDOWS)?;
        let features = Features::new(self, stretches);
        let usual = features.usual(&mut pool.drawn());
        let is_odd = |stretch| !features.oddities(stretch, &[&usual]).is_empty();
        let search = Search {
            is_odd: stretches.iter().map(is_odd).collect(),
            features,
            stretches,
            window,
            usual,
        };
        let scenes = search.scenes();
        let mut found = search.spikes(&scenes);
        let count = found.len();
        sort::descending(&mut found, |spike| spike.length);
        found.truncate(if most == 0 { count } else { most });

        let is_calm = |&at: &usize| {
            let is_in_scene = scenes.iter().any(|scene| scene.stretches.contains(&at));
            pool.is_drawn(&stretches[at]) && !search.is_odd[at] && !is_in_scene
        };
        let calm = (0..stretches.len()).filter(|at| count != 0 && is_calm(at));
        let calm = self.sum_of(&mut calm.map(|at| &stretches[at]));
        let explain = |spike: Found| {
            let stretches = &stretches[spike.stretches];
            let windows = stretches.iter().map(Stretch::length).sum::<u64>() / window;
            let mut sum = self.sum_of(&mut stretches.iter());
            sum.stretches = windows;
            let span = stretches
                .first()
                .zip(stretches.last())
                .map_or(0..0, |(a, b)| a.start..b.end);
            Spike {
                start: spike.start,
                length: spike.length,
                error: spike.error,
                culprits: self.blame_holders(
                    self.culprits(sum, calm.clone(), windows),
                    core::slice::from_ref(&span),
                ),
            }
        };
        Some(Spikes {
            longest: found.into_iter().map(explain).collect(),
            found: count,
            may_be_more: u64::from(pool.oddest_dropped()) > 2 * RUNNING_MARGIN,
            window,
        })
    }
}

impl Search<'_> {
    /// In order of time.
    fn scenes(&self) -> Vec<Scene> {
        let (mut scenes, mut next) = (Vec::<Scene>::new(), 0);
        while let Some((odd, feature)) =
            self.next_run(next..self.stretches.len(), &|it| self.oddities(it))
        {
            let first = scenes.last().map_or(0, |scene| scene.stretches.end);
            let scene = self.scene(odd.clone(), feature, first);
            next = scene.as_ref().map_or(odd.end, |scene| scene.stretches.end);
            scenes.extend(scene);
        }
        scenes
    }

    /// The scenes that are worth listing, and the hitches in and between all of them.
    fn spikes(&self, scenes: &[Scene]) -> Vec<Found> {
        let (mut found, mut next) = (Vec::new(), 0);
        let usually = |window: &Stretch| self.oddities(window);
        for scene in scenes {
            let Range { start, end } = scene.stretches;
            self.hitches(next..start, &usually, &self.usual, &mut found);
            let whole = Some(self.measure_scene(scene));
            found.extend(whole.filter(|whole| !self.is_harmless(whole)));
            next = end;

            let mut windows = self.stretches[start..end].iter().filter(|it| !it.is_gap);
            let local = self.features.usual(&mut windows);
            let is_step = |window: &Stretch| {
                scene.level >= FILLING && self.features.share_of(scene.feature, window) >= FILLING
            };
            let locally = |window: &Stretch| match is_step(window) {
                true => Vec::new(),
                false => self.features.oddities(window, &[&self.usual, &local]),
            };
            // A scene that is no more than a few hitches has none inside it.
            if self.stretches[end - 1].end - self.stretches[start].start
                >= FEWEST_WINDOWS as u64 * self.window
            {
                self.hitches(start..end, &locally, &local, &mut found);
            }
        }
        let rest = next..self.stretches.len();
        self.hitches(rest, &usually, &self.usual, &mut found);
        found
    }
}
