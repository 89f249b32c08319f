//! The kernel is tested against a plain sort, over type × pattern × size × weights × threads ×
//! memory, on every instruction set. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` turn it into a
//! fuzzer.

mod oracle;
mod samples;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};

use oracle::Oracle;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rayon::{ThreadPool, ThreadPoolBuilder};
use rocsweep_core::*;
use samples::{Amounts, PATTERNS, Sample, TYPES};

/// At these sizes some type or payload changes its path: insertion, a block, a stretch of runs, the
/// scatter, ranking a rare class, a second thread, 16-bit counts, a second chunk.
const SWITCHES: [usize; 11] = [24, 256, 512, 1024, 6553, 13107, 16384, 21845, 32768, 65536, 131072];
const SETS: [InstructionSet; 3] =
    [InstructionSet::Scalar, InstructionSet::Avx2, InstructionSet::Avx512];

static POOL: LazyLock<ThreadPool> =
    LazyLock::new(|| ThreadPoolBuilder::new().num_threads(3).build().unwrap());
static NEVER: AtomicBool = AtomicBool::new(false);

#[track_caller]
fn assert_close(found: f64, expected: f64, what: &str) {
    let agree = (found - expected).abs() <= 1e-12 * expected.abs().max(1.0)
        || found.is_nan() && expected.is_nan();
    assert!(agree, "{what}: {found} is not {expected}");
}

fn check_summary(summary: &Summary, oracle: &Oracle) {
    assert_close(summary.auc, oracle.auc(), "AUC");
    assert_close(summary.ks.abs(), oracle.ks(), "KS");
    assert_close(summary.average_precision, oracle.average_precision(), "AP");
}

fn check_curve(context: &Context, batch: Batch, oracle: &Oracle) {
    let curve = Curve::new(context, batch, CurveShape::Counts, false).unwrap();
    let len = oracle.runs.len();
    assert_eq!(curve.lengths(), (len, len));
    let (mut fp, mut tp, mut thresholds) = (vec![0.0; len], vec![0.0; len], vec![0u64; len]);
    let width = if curve.threshold_type().is_wide() { 8 } else { 4 };
    curve
        .fill(
            context,
            &mut fp,
            &mut tp,
            &mut bytemuck::cast_slice_mut(&mut thresholds)[..len * width],
        )
        .unwrap();
    let expected = oracle.runs.iter().map(|run| (run.end[1], run.end[0]));
    assert!(tp.into_iter().zip(fp).eq(expected), "the curve differs");
}

/// The rows arrive in uneven batches, and are merged and saved.
fn check_sweep(context: &Context, sample: &Sample, memory: usize, oracle: &Oracle) {
    let store = || Arc::new(Store::new(memory, None));
    let (mut first, mut second) = (Sweep::new(store(), false), Sweep::new(store(), false));
    let (early, late) = (sample.len() / 7, sample.len() / 2);
    first.update(context, sample.batch(late..sample.len())).unwrap();
    second.update(context, sample.batch(0..early)).unwrap();
    let mut bytes = Vec::new();
    second.write(context, "", &mut bytes).unwrap();
    first.merge(context, &Sweep::read(context, store(), &bytes[..]).unwrap().0).unwrap();
    first.update(context, sample.batch(early..late)).unwrap();
    for _ in 0..2 {
        let summary = first.summarize(context, true).unwrap();
        check_summary(&summary, oracle);
        assert_close(summary.evidence.variances.total(), oracle.variance(), "variance");
    }
}

fn check_groups(context: &Context, sample: &Sample, memory: usize, oracle: &Oracle) {
    let batch = sample.batch(0..sample.len());
    let groups = Keys::Numbers(Column::from_slice(&sample.groups, NumberType::U64));
    let expected = oracle::group_auc(&sample.rows());
    assert_close(
        group_auc(context, batch, groups).unwrap().by_weighting[0],
        expected,
        "group AUC alone",
    );
    let mut study = Study::new(Store::new(memory, None), vec![false]);
    study.update(context, KeyedBatch { groups: Some(groups), ..KeyedBatch::of(batch) }).unwrap();
    let model = &study.overall(context).unwrap().models[0];
    check_summary(&model.summary, oracle);
    assert_close(model.groups.unwrap().0.by_weighting[0], expected, "group AUC");
}

fn check(sample: &Sample, parallel: bool, memory: usize) {
    let oracle = Oracle::new(sample.rows());
    let context = &Context::new(parallel.then(|| &*POOL), &NEVER);
    let batch = sample.batch(0..sample.len());
    let mut bits = Vec::new();
    for set in SETS {
        set.activate();
        let summary = summarize(&context.within(memory, None), batch).unwrap();
        check_summary(&summary, &oracle);
        assert_close(summary.evidence.variances.total(), oracle.variance(), "variance");
        assert_close(scalar(context, batch, Metric::Auc).unwrap().0, oracle.auc(), "AUC alone");
        check_curve(context, batch, &oracle);
        bits.push([summary.auc, summary.ks, summary.average_precision].map(f64::to_bits));
    }
    assert!(bits.iter().all(|other| *other == bits[0]), "the instruction sets disagree");
    SETS[sample.len() % SETS.len()].activate();
    check_sweep(context, sample, memory, &oracle);
    check_groups(context, sample, memory, &oracle);
}

/// This is one test, because the instruction set is one for the whole process.
#[test]
fn the_kernel_agrees_with_a_plain_sort() {
    let sizes = prop_oneof![
        2 => 1..2000usize,
        6 => (prop::sample::select(&SWITCHES[..]), 0..3usize).prop_map(|(switch, step)| switch + step - 1),
        1 => 2000..700_000usize,
    ];
    let amounts = prop::sample::select(
        &[Amounts::None, Amounts::None, Amounts::Weights, Amounts::Trials, Amounts::Both][..],
    );
    let memory = prop::sample::select(&[usize::MAX, 1 << 20][..]);
    let cases = (
        sizes,
        prop::sample::select(&TYPES[..]),
        prop::sample::select(&PATTERNS[..]),
        amounts,
        any::<(u64, bool)>(),
        memory,
    );

    let mut config =
        Config { failure_persistence: None, max_shrink_iters: 32, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(0);
    }
    let outcome = TestRunner::new(config).run(
        &cases,
        |(len, number_type, pattern, amounts, (seed, parallel), memory)| {
            check(&Sample::new(len, number_type, pattern, amounts, seed), parallel, memory);
            Ok(())
        },
    );
    outcome.unwrap();
}
