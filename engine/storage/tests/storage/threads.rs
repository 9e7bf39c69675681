//! Reads of every shape against the model, with flushes and compactions on their real threads.

use tidewell_storage::*;

use crate::model::*;
use crate::rig::*;

const SEEDS: u64 = 20;
const STEPS: usize = 400;

struct Run {
    rig: Rig,
    generator: Generator,
    model: Model,
}

impl Run {
    fn new(seed: u64) -> Self {
        let tables =
            (0..TABLE_KINDS).map(|kind| table_of_kind(kind, kind as TableId + 1)).collect();
        Self {
            rig: Rig::new(tables, 64 << 10),
            generator: Generator::new(seed),
            model: Model::default(),
        }
    }

    fn write(&mut self) {
        let mut mutation = Mutation::default();
        for _ in 0..self.generator.random.u8(1..12) {
            let table = &self.rig.tables[self.generator.random.usize(..TABLE_KINDS)];
            self.model.apply(&self.generator.change(table, self.rig.clock.now_ms(), &mut mutation));
        }
        self.rig.write(mutation).unwrap();
    }

    fn check(&mut self, context: &str) {
        for ((id, partition), model) in &self.model.0 {
            let (times, random) = (self.generator.times(), &mut self.generator.random);
            let (reversed, rows_hint) =
                (random.bool(), if random.bool() { usize::MAX } else { random.usize(1..6) });
            let mut expected = model.rows(&times, self.rig.clock.now_ms());
            if reversed {
                expected.reverse();
            }
            expected.truncate(rows_hint);
            let selection = Selection { reversed, rows_hint, ..Selection::of(between(times)) };
            let found =
                self.rig.read(*id as usize - 1, *partition, selection, random.bool()).unwrap();
            assert_eq!(found, expected, "{context}, table {id}, partition {partition}");
        }
    }

    fn step(&mut self, context: &str) {
        let random = &mut self.generator.random;
        match random.u8(..100) {
            0..8 => self.rig.storage.flush().unwrap(),
            8..11 => self.rig.storage.settle().unwrap(),
            11 => self.rig.storage.compact().unwrap(),
            12..14 => {
                self.rig.options.shards = random.usize(1..4);
                self.rig.cut_power().unwrap();
            }
            14..18 => self.rig.clock.advance_ms(random.i64(0..2 * DAY_MS)),
            18..30 => self.check(context),
            _ => self.write(),
        }
    }
}

#[test]
fn reads_match_the_model_across_flushes_compactions_and_power_cuts() {
    let seeds = std::env::var("MODEL_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let mut run = Run::new(seed);
        for step in 0..STEPS {
            run.step(&format!("seed {seed}, step {step}"));
        }
        run.rig.storage.compact().unwrap();
        run.check(&format!("seed {seed}, at the end"));
        assert!(run.rig.storage.stats().compactions > 0);
    }
}
