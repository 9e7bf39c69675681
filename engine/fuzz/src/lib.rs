//! What the targets start from: a schema with every kind of column, and first inputs.

pub mod fixture;
pub mod frames;

/// Puts first inputs into the corpus, which is the first folder on libFuzzer's command line.
/// Replaying a single file names no folder, and then nothing is written.
pub fn sow(seeds: impl IntoIterator<Item = Vec<u8>>) {
    let mut paths = std::env::args().skip(1).map(std::path::PathBuf::from);
    let Some(corpus) = paths.find(|path| path.is_dir()) else { return };
    for (number, seed) in seeds.into_iter().enumerate() {
        std::fs::write(corpus.join(format!("seed-{number}")), seed).expect("a writable corpus");
    }
}
