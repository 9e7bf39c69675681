//! What becomes of changes that were never synced: each is dropped, torn or kept, in any order.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::SECTOR_BYTES;

/// A file, as programs see it and as the medium has it.
#[derive(Default, Clone)]
pub(super) struct Contents {
    pub cached: Vec<u8>,
    durable: Vec<u8>,
    /// Each sector as it was after each write to it since the last sync.
    pending: Vec<(usize, Vec<u8>)>,
}

fn place(file: &mut Vec<u8>, offset: usize, bytes: &[u8]) {
    let end = offset + bytes.len();
    file.resize(file.len().max(end), 0);
    file[offset..end].copy_from_slice(bytes);
}

impl Contents {
    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        place(&mut self.cached, offset, bytes);
        let first = offset - offset % SECTOR_BYTES;
        for start in (first..offset + bytes.len()).step_by(SECTOR_BYTES) {
            let end = self.cached.len().min(start + SECTOR_BYTES);
            self.pending.push((start, self.cached[start..end].to_vec()));
        }
    }

    pub fn sync(&mut self) {
        for (offset, sector) in self.pending.drain(..) {
            place(&mut self.durable, offset, &sector);
        }
    }

    /// Gives up on the pending writes. After a failed sync Linux does the same, and yet goes on
    /// showing them, so a second sync succeeds without them.
    pub fn abandon(&mut self, random: &mut Rng) {
        random.shuffle(&mut self.pending);
        let kept_percent = [0, 50, 90, 100][random.usize(..4)];
        for (offset, mut sector) in self.pending.drain(..) {
            if random.u8(..100) >= kept_percent {
                if random.bool() {
                    continue;
                }
                let torn_from = if random.bool() { 0 } else { random.usize(..sector.len()) };
                random.fill(&mut sector[torn_from..]);
            }
            place(&mut self.durable, offset, &sector);
        }
    }

    pub fn after_power_cut(&self, random: &mut Rng) -> Self {
        let (durable, pending) = (self.durable.clone(), self.pending.clone());
        let mut left = Self { cached: Vec::new(), durable, pending };
        left.abandon(random);
        left.cached.clone_from(&left.durable);
        left
    }
}

/// One step on a folder's names. It names its file, so it does not depend on the steps before it.
struct Step {
    file: usize,
    from: Option<String>,
    to: Option<String>,
}

impl Step {
    fn apply(&self, names: &mut BTreeMap<String, usize>) {
        if let Some(from) = self.from.as_ref().filter(|from| names.get(*from) == Some(&self.file)) {
            names.remove(from);
        }
        names.extend(self.to.clone().map(|to| (to, self.file)));
    }
}

/// A folder's names for its files.
#[derive(Default)]
pub(super) struct Names {
    pub cached: BTreeMap<String, usize>,
    durable: BTreeMap<String, usize>,
    pending: Vec<Step>,
}

impl Names {
    /// Gives a file a name, takes one away, or both at once.
    pub fn change(&mut self, file: usize, from: Option<&str>, to: Option<&str>) {
        let step = Step { file, from: from.map(Into::into), to: to.map(Into::into) };
        step.apply(&mut self.cached);
        self.pending.push(step);
    }

    pub fn sync(&mut self) {
        self.pending.clear();
        self.durable.clone_from(&self.cached);
    }

    pub fn after_power_cut(&self, random: &mut Rng) -> Self {
        let mut durable = self.durable.clone();
        self.pending.iter().filter(|_| random.bool()).for_each(|step| step.apply(&mut durable));
        Self { cached: durable.clone(), durable, pending: Vec::new() }
    }
}
