//! The real storage code on a disk that fails calls, fills up and loses power at any point, with
//! every choice made by one seed. `SIMULATION_SEEDS` and `SIMULATION_FIRST_SEED` choose the runs.

mod ledger;
mod run;

use std::panic::Location;

use run::{Outcome, Run};

const SEEDS: u64 = 400;
/// The rarest of the missing syncs shows within far fewer.
const SEEDS_TO_CATCH_MAX: u64 = 20_000;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

fn simulate(
    seed: u64,
    skipped_sync: Option<&'static Location<'static>>,
) -> Result<Outcome, String> {
    let outcome = std::panic::catch_unwind(|| Run::new(seed, skipped_sync).finish());
    outcome.unwrap_or(Err("it panicked".into())).map_err(|fault| format!("seed {seed}: {fault}"))
}

#[test]
fn nothing_acknowledged_is_lost_and_nothing_gone_returns() {
    let first = setting("SIMULATION_FIRST_SEED", 0);
    let (seeds, mut total) = (setting("SIMULATION_SEEDS", SEEDS), Outcome::default());
    for seed in first..first + seeds {
        for (event, count) in simulate(seed, None).unwrap().events {
            *total.events.entry(event).or_default() += count;
        }
    }
    println!("{seeds} seeds: {:#?}", total.events);
    let unseen: Vec<_> = total.events.iter().filter(|(_, count)| **count == 0).collect();
    assert!(seeds < SEEDS || unseen.is_empty(), "the runs never got to {unseen:?}");
}

#[test]
fn a_seed_decides_the_whole_run() {
    for seed in 0..10 {
        assert_eq!(simulate(seed, None).unwrap(), simulate(seed, None).unwrap());
    }
}

#[test]
fn it_catches_the_removal_of_any_one_sync() {
    let sites = (0..10).flat_map(|seed| simulate(seed, None).unwrap().sync_sites);
    let mut caught = Vec::new();
    for site in sites.collect::<std::collections::BTreeSet<_>>() {
        let source = std::fs::read_to_string(format!("../{}", site.file())).unwrap();
        let (line, before) = (site.line() as usize - 1, source.lines().collect::<Vec<_>>());
        if before[line - 1].contains("fn pace") {
            continue;
        }
        let fault = (0..SEEDS_TO_CATCH_MAX).find_map(|seed| simulate(seed, Some(site)).err());
        let fault = fault.unwrap_or_else(|| panic!("no run missed the sync at {site}"));
        println!("without `{}` at {site}: {fault}", before[line].trim());
        caught.push(before[line].contains("directory.sync()"));
    }
    assert!(caught.contains(&true) && caught.contains(&false), "{caught:?}");
}
