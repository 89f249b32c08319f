//! The saved format is streamed both ways. docs/architecture.md lays it out.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut, cast_slice, cast_slice_mut};

use super::Sweep;
use crate::base::{Context, Counts, Error, Result, Scale, ScoreType, Totals};
use crate::engine::{Encoding, MOST_RUNS, Ranges, RunBuffer, Runs, SegmentWriter, Shape, Sink};
use crate::store::{Store, replace_file};

const _: () = assert!(cfg!(target_endian = "little"), "the saved format is little-endian");

pub const MAGIC: [u8; 8] = *b"\x89ROCSWP\n";
const VERSION: u32 = 1;
const LONGEST_NOTE: u32 = 1 << 24;
/// A type's index is its code. A sweep that has seen no scores has no type.
const SCORE_TYPES: [Option<ScoreType>; 6] = {
    use ScoreType::*;
    [None, Some(F32), Some(F64), Some(I32), Some(I64), Some(U64)]
};
const ENCODINGS: [Encoding; 3] = [Encoding::Packed, Encoding::Floats, Encoding::WithNorms];

/// The header follows the magic and the version.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    score_type: u8,
    lower_is_positive: u8,
    weighted: u8,
    reserved: u8,
    note_bytes: u32,
    rows: u64,
    observations: [u64; 2],
    pages: u64,
}

/// This stream keeps the CRC-32 of what has passed.
struct Checked<S>(S, crc32fast::Hasher);

impl<W: Write> Checked<W> {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.1.update(bytes);
        Ok(self.0.write_all(bytes)?)
    }
}

impl<R: Read> Checked<R> {
    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.0.read_exact(bytes).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => Error::Damaged("it ends too soon"),
            _ => error.into(),
        })?;
        self.1.update(bytes);
        Ok(())
    }

    fn take<T: Pod>(&mut self) -> Result<T> {
        let mut value = T::zeroed();
        self.fill(bytes_of_mut(&mut value)).map(|()| value)
    }
}

fn require(holds: bool, otherwise: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Damaged(otherwise)) }
}

impl Sweep {
    /// [`Self::write`] would write this many bytes.
    pub fn saved_len(&mut self, context: &Context, note: &str) -> Result<usize> {
        let pages: usize = self
            .ordered(context)?
            .pages
            .iter()
            .map(|page| size_of::<[u16; 2]>() + page.shape.bytes())
            .sum();
        Ok(MAGIC.len()
            + size_of_val(&VERSION)
            + size_of::<Header>()
            + note.len()
            + pages
            + size_of::<u32>())
    }

    /// `note` is the caller's own text, which [`Self::read`] gives back.
    pub fn write(&mut self, context: &Context, note: &str, out: impl Write) -> Result<()> {
        let segment = self.ordered(context)?;
        let (totals, Counts { positives, negatives }) = (&self.totals, self.totals.observations);
        let note_bytes = u32::try_from(note.len()).ok().filter(|&len| len <= LONGEST_NOTE);
        let header = Header {
            score_type: SCORE_TYPES.iter().take_while(|&&other| other != totals.score_type).count()
                as u8,
            lower_is_positive: self.totals.lower_is_positive.into(),
            weighted: totals.weighted.into(),
            reserved: 0,
            note_bytes: note_bytes
                .ok_or_else(|| io::Error::other("the class labels are too long to save"))?,
            rows: totals.rows,
            observations: [positives as u64, negatives as u64],
            pages: segment.pages.len() as u64,
        };
        let mut out = Checked(out, crc32fast::Hasher::new());
        [&MAGIC, bytes_of(&VERSION), bytes_of(&header), note.as_bytes()]
            .into_iter()
            .try_for_each(|bytes| out.put(bytes))?;
        let mut scratch = Vec::new();
        for page in &segment.pages {
            context.check()?;
            out.put(cast_slice(&[page.shape.runs as u16, page.shape.encoding as u16]))?;
            out.put(page.blob.piece().load(&mut scratch)?)?;
        }
        let Checked(mut out, checksum) = out;
        out.write_all(bytes_of(&checksum.finalize()))?;
        Ok(out.flush()?)
    }

    /// Until the new file is whole and on the disk, an earlier one stays as it is.
    pub fn save(&mut self, context: &Context, note: &str, path: &Path) -> Result<()> {
        self.ordered(context)?;
        replace_file(path, |out| self.write(context, note, out))
    }

    /// The sweep comes back with its note. Nothing in the input is trusted.
    pub fn read(context: &Context, store: Arc<Store>, input: impl Read) -> Result<(Self, String)> {
        let mut input = Checked(input, crc32fast::Hasher::new());
        match input.take::<[u8; 8]>() {
            Ok(MAGIC) => {}
            Err(Error::Io(error)) => return Err(error.into()),
            _ => return Err(Error::NotSaved),
        }
        match input.take()? {
            VERSION => {}
            0 => return Err(Error::Damaged("it has no version")),
            newer => return Err(Error::NewerVersion(newer)),
        }
        let header: Header = input.take()?;
        let score_type = SCORE_TYPES
            .get(usize::from(header.score_type))
            .ok_or(Error::Damaged("its score type is unknown"))?;
        let flags_valid = header.lower_is_positive | header.weighted <= 1 && header.reserved == 0;
        require(
            flags_valid
                && header.note_bytes <= LONGEST_NOTE
                && (score_type.is_some() || header.pages == 0),
            "its header is invalid",
        )?;
        let mut note = vec![0; header.note_bytes as usize];
        input.fill(&mut note)?;

        let mut totals = Totals {
            score_type: *score_type,
            weighted: header.weighted == 1,
            rows: header.rows,
            ..Totals::empty(header.lower_is_positive == 1)
        };
        let (scale, weighted) = (totals.scale(), totals.weighted);
        let mut writer = SegmentWriter::new(&store, totals.population());
        let (mut words, mut buffer) = (Vec::new(), RunBuffer::new());
        for _ in 0..header.pages {
            context.check()?;
            let [runs, encoding] = input.take::<[u16; 2]>()?.map(usize::from);
            require(
                (1..=MOST_RUNS).contains(&runs) && encoding < 2 + usize::from(weighted),
                "a page's heading is invalid",
            )?;
            let shape = Shape { runs, score_type: scale.score_type, encoding: ENCODINGS[encoding] };
            words.resize(shape.bytes() / 8, 0u64);
            input.fill(cast_slice_mut(&mut words))?;
            shape.decode(&words, &mut buffer);
            let runs = buffer.runs(runs, Counts::default());
            check_runs(
                &runs,
                writer.segment.pages.last().map(|page| page.last_key),
                scale,
                weighted,
            )?;
            totals.exceeds_f64 |= !runs.keys.iter().all(|&key| scale.fits_f64(key));
            writer.runs(&runs)?;
        }
        let Checked(mut input, checksum) = input;
        let mut ending = Vec::new();
        input.by_ref().take(5).read_to_end(&mut ending)?;
        require(ending.len() >= 4, "it ends too soon")?;
        require(ending == bytes_of(&checksum.finalize()), "its checksum does not match")?;

        let segment = writer.segment;
        let [positives, negatives] = header.observations.map(|count| count as f64);
        let (observations, weight) = (Counts { positives, negatives }, segment.totals());
        require(weighted || weight == observations, "its totals do not add up")?;
        let totals = totals
            .weighed(weight, observations)
            .map_err(|_| Error::Damaged("its totals are out of range"))?;
        let note = String::from_utf8(note).map_err(|_| Error::Damaged("its note is not text"))?;
        let segments = if segment.pages.is_empty() { Vec::new() } else { vec![Arc::new(segment)] };
        Ok((Self { totals, segments, ..Self::new(store, scale.lower_is_positive) }, note))
    }
}

/// The folds rely on these invariants.
fn check_runs(runs: &Runs, previous_key: Option<u64>, scale: Scale, weighted: bool) -> Result<()> {
    let ordered = previous_key < Some(runs.keys[0]) && runs.keys.is_sorted_by(|a, b| a < b);
    let finite =
        [runs.keys[0], runs.keys[runs.len() - 1]].iter().all(|&key| scale.float(key).is_finite());
    require(ordered && finite, "its scores are out of order")?;
    let rising = runs.tp.is_sorted()
        && runs.fp.is_sorted()
        && runs.local(1).total() > 0.0
        && runs.totals().total().is_finite();
    let integers =
        weighted || runs.tp.iter().chain(runs.fp).all(|&count| count as u64 as f64 == count);
    let norms =
        runs.norms.into_iter().flatten().flatten().all(|norm| (0.0..f64::INFINITY).contains(norm));
    require(rising && integers && norms, "its counts are invalid")
}
