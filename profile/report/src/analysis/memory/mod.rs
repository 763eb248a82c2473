//! The sites of `MEMORY` by name: summed by stack, and by the function that owns their blocks.

pub mod growth;
mod time;

use alloc::vec::Vec;

use hieronymus_recording::{Allocator, Micros, Site};

use super::row::{Key, Name};
use crate::model::profile::memory::amounts::{Amounts, Figure};
use crate::model::profile::memory::trend::Trend;
use crate::model::profile::memory::{EarlyEnd, SiteSum};
use crate::model::resolved::Resolved;
use crate::model::resolved::function::FunctionId;
use growth::Growth;

/// Intervals end several times a second, so for longer than this none can be missing by chance.
const LONGEST_SILENCE: Micros = 2_000_000;

/// The sum of the sites that have one key.
pub struct Holding {
    pub key: Key,
    pub amounts: Amounts,
    /// They are all system objects, whose size is not known.
    pub is_objects: bool,
    pub is_of_c_library: bool,
    pub growth: Option<Growth>,
}

/// A function's calls of one that allocates. The key has those two, and its details' keys the further
/// callers.
pub struct Owner {
    pub sum: Holding,
    pub callers: Vec<Holding>,
}

impl Holding {
    /// `None` if it is not known.
    pub fn figure(&self, figure: Figure) -> Option<u64> {
        (!(self.is_objects && figure.is_bytes())).then(|| self.amounts[figure])
    }
}

impl<'a> Resolved<'a> {
    /// The sites that the filters keep, and that have allocated or held anything in the span.
    pub fn memory_sites(&self) -> impl Iterator<Item = (&'a SiteSum, Amounts)> {
        let memory = self.profile.memory();
        let sites = memory.sites().filter(|_| memory.span().is_some());
        let kept =
            (self.cancel.steps(sites)).filter(|it| self.keeps_call(it.site.task, it.site.stack));
        (kept.map(|site| (site, memory.amounts(site))))
            .filter(|(_, amounts)| amounts[Figure::Allocations] | amounts[Figure::Peak] != 0)
    }

    pub fn memory_total(&self) -> Amounts {
        let mut sum = Amounts::default();
        (self.memory_sites()).for_each(|(_, amounts)| sum.include(&amounts));
        sum
    }

    /// A figure's sum over the system objects alone.
    pub(crate) fn system_objects(&self, figure: Figure) -> u64 {
        let objects = (self.memory_sites()).filter(|it| it.0.site.allocator == Allocator::Object);
        objects.map(|(_, amounts)| amounts[figure]).sum()
    }

    /// When and why the figures of memory end, if that is before the range does.
    pub fn memory_end(&self) -> Option<(Micros, EarlyEnd)> {
        let (memory, clock) = (self.profile.memory(), &self.profile.clock);
        let cause = match memory.early_end {
            Some(cause) => cause,
            None if !self.profile.is_complete() => EarlyEnd::CutOff,
            None if clock.end() > memory.reached + LONGEST_SILENCE => EarlyEnd::Damaged,
            None => return None,
        };
        (memory.is_followed() && memory.reached < clock.until).then_some((memory.reached, cause))
    }

    /// The function that a site has called, and its callers, the outermost first.
    fn site_path(&self, site: &Site) -> (FunctionId, Vec<FunctionId>) {
        let stack = self.profile.stacks.get(site.stack);
        (
            self.functions.of(stack.frame),
            self.counted_path(stack.callers),
        )
    }

    /// The function that the owner has called and the owner, and then the owner's callers. Both begin
    /// with the innermost.
    fn owner_key(&self, allocator: FunctionId, path: &[FunctionId]) -> [Name; 2] {
        let owner = self.counted_caller(path).function;
        let at = path.iter().rposition(|&id| Some(id) == owner).unwrap_or(0);
        let called = path.get(at + 1).copied().unwrap_or(allocator);
        let call = [self.functions.outside(called)].into_iter().chain(owner);
        [
            Name::Chain(call.collect()),
            Name::Chain(path[..at].iter().rev().copied().collect()),
        ]
    }

    /// The keys have the allocating function's module and name, and its callers.
    pub(crate) fn memory_by_stack(&self) -> Vec<Holding> {
        let key = |allocator: FunctionId, mut path: Vec<FunctionId>| {
            path.reverse();
            let module = Name::Module(self.functions[allocator].module);
            [module, Name::Function(allocator), Name::Chain(path)].into()
        };
        self.holdings(&self.keyed_sites(&key), 3)
    }

    pub(crate) fn memory_owners(&self) -> Vec<Owner> {
        let sites = self.keyed_sites(&|allocator, path| self.owner_key(allocator, &path).into());
        let owners = sites.chunk_by(|a, b| a.0.part(0) == b.0.part(0));
        let mut owners = Vec::from_iter(owners.filter_map(|sites| {
            Some(Owner {
                sum: self.holdings(sites, 1).pop()?,
                callers: self.holdings(sites, 2),
            })
        }));
        sort::descending(&mut owners, |owner| self.rank(&owner.sum));
        owners
    }

    /// In order of their keys.
    fn keyed_sites(
        &self,
        key: &dyn Fn(FunctionId, Vec<FunctionId>) -> Key,
    ) -> Vec<(Key, &'a SiteSum)> {
        let mut sites = Vec::from_iter(self.memory_sites().map(|(sum, _)| {
            let (allocator, path) = self.site_path(&sum.site);
            (key(allocator, path), sum)
        }));
        sort::by(&mut sites, |a, b| a.0.cmp(&b.0));
        sites
    }

    /// Sums the sites whose keys agree in so many `parts`, and ranks the sums.
    fn holdings(&self, sites: &[(Key, &SiteSum)], parts: usize) -> Vec<Holding> {
        let memory = self.profile.memory();
        let holding = |sites: &[(Key, &SiteSum)]| {
            let are = |allocator| sites.iter().all(|it| it.1.site.allocator == allocator);
            let (mut amounts, mut trend, mut end) = (Amounts::default(), Trend::default(), 0);
            let is_objects = are(Allocator::Object);
            for (_, sum) in sites {
                amounts.include(&memory.amounts(sum));
                end = end.max(memory.end_of(sum.site.task).unwrap_or(Micros::MAX));
                if is_objects || sum.site.allocator != Allocator::Object {
                    trend.include(&sum.trend);
                }
            }
            Holding {
                key: Key(sites[0].0.0[..parts].into()),
                amounts,
                is_objects,
                is_of_c_library: are(Allocator::CLibrary),
                growth: growth::steady(&memory.windows, &trend, end, is_objects),
            }
        };
        let alike = sites.chunk_by(|a, b| a.0.0[..parts] == b.0.0[..parts]);
        let mut holdings = Vec::from_iter(alike.map(holding));
        sort::descending(&mut holdings, |holding| self.rank(holding));
        holdings
    }

    /// By what `MEASURE` chooses, and then by what is left.
    fn rank(&self, holding: &Holding) -> [u64; 5] {
        use Figure::{Allocations, Blocks, Left, Peak};
        let first = self.options.measure.unwrap_or(Left);
        [first, Left, Blocks, Peak, Allocations].map(|figure| holding.amounts[figure])
    }
}
