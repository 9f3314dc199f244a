//! From the fields of a line to the numbers of its request: time, duration, cost and amounts.

use crate::mapping::{DurationField, FieldMapping};
use crate::parse::parsed::{ParsedBlock, Timing};
use crate::text::defect::{Defect, LineError};
use crate::text::scan::{Spans, TextSpan};
use crate::text::stamp::{Stamp, StampParser};
use rlsim_base::units::{Cost, Nanos};

/// Reads the numbers of requests into a [`ParsedBlock`].
pub struct RequestReader<'a> {
    pub block: &'a [u8],
    pub mapping: &'a FieldMapping,
    pub stamps: &'a mut StampParser,
}

impl RequestReader<'_> {
    /// Whether a line has any number to read besides its time.
    pub fn has_quantities(&self) -> bool {
        let FieldMapping { duration, service, cost, amounts, .. } = self.mapping;
        duration.is_some() || service.is_some() || cost.is_some() || !amounts.is_empty()
    }

    /// The time of a request that has only a stamp at `span`.
    #[inline(always)]
    pub fn time(&mut self, span: TextSpan) -> Result<Nanos, LineError> {
        let stamp = self.stamps.read(&self.block[span]).map_err(|defect| defect.at(span))?;
        self.stamps.accept(stamp).map_err(|defect| defect.at(span))
    }

    /// Adds the request in `row` of `columns` to `parsed`. After an error, nothing has been added.
    #[inline(always)]
    pub fn add(
        &mut self,
        columns: &[Spans],
        row: usize,
        parsed: &mut ParsedBlock,
    ) -> Result<(), LineError> {
        let (mapping, field) = (self.mapping, |cell: usize| columns[cell][row]);
        let logged = self.stamp(field(mapping.time), mapping.date.map(field))?;
        let mut duration = |it: Option<DurationField>| match it {
            Some(it) => self.duration(it, field(it.cell)),
            None => Ok(None),
        };
        let elapsed = duration(mapping.duration)?;
        let service =
            if mapping.service == mapping.duration { elapsed } else { duration(mapping.service)? };
        let stamp = match mapping.duration.zip(elapsed) {
            Some((it, elapsed)) => logged.minus(elapsed).map_err(|why| why.at(field(it.cell)))?,
            None => logged,
        };
        let cost = mapping.cost.map(|cell| self.cost(field(cell))).transpose()?;
        parsed.amounts.truncate(parsed.times.len() * mapping.amounts.len());
        for cell in &mapping.amounts {
            parsed.amounts.push(self.amount(cell.map_or(TextSpan::ABSENT, field))?);
        }
        let time = self.stamps.accept(stamp).map_err(|defect| defect.at(field(mapping.time)))?;
        parsed.times.push(time);
        parsed.costs.extend(cost);
        if mapping.duration.is_some() || mapping.service.is_some() {
            parsed.timings.push(Timing { stamp: logged.time, service });
        }
        Ok(())
    }

    #[inline(always)]
    fn stamp(&mut self, time: TextSpan, date: Option<TextSpan>) -> Result<Stamp, LineError> {
        let Some(date) = date else {
            return self.stamps.read(&self.block[time]).map_err(|defect| defect.at(time));
        };
        self.stamps.read_on(&self.block[date], &self.block[time]).map_err(|defect| {
            defect.at(if defect == Defect::AmbiguousDate && !date.is_empty() { date } else { time })
        })
    }

    /// The duration that `field` holds at `span`, if it holds one.
    fn duration(
        &mut self,
        field: DurationField,
        span: TextSpan,
    ) -> Result<Option<Nanos>, LineError> {
        let text = &self.block[span];
        match self.stamps.duration(text, field.unit) {
            None if field.is_named && !matches!(text, b"" | b"-" | b"-1") => {
                Err(Defect::BadDuration.at(span))
            }
            found => Ok(found.filter(|&found| field.is_named || found < Nanos::DAY * 30)),
        }
    }

    fn cost(&mut self, span: TextSpan) -> Result<Cost, LineError> {
        match &self.block[span] {
            // Common Log Format writes a dash for no bytes.
            b"-" => Ok(Cost(0)),
            text => self.stamps.notation.numbers.cost(text).ok_or(Defect::BadCost.at(span)),
        }
    }

    fn amount(&mut self, span: TextSpan) -> Result<Option<u32>, LineError> {
        match &self.block[span] {
            b"" | b"-" => Ok(None),
            _ => self.cost(span).map(|it| Some(it.0)).map_err(|_| Defect::BadAmount.at(span)),
        }
    }
}
