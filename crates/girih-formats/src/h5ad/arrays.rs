//! Groups and data sets, with the attributes by which AnnData tells what they encode.

use girih_tile::{DType, f16};
use rust_hdf5::{DatatypeMessage, H5Dataset, H5Group, H5Type, HBool, VarLenUnicode};

/// A data set of numbers.
pub struct Numbers {
    pub dataset: H5Dataset,
    pub dtype: DType,
}

pub fn mark_group(group: &H5Group, encoding: &str, version: &str) -> rust_hdf5::Result<()> {
    group.set_attr_string("encoding-type", encoding)?;
    group.set_attr_string("encoding-version", version)
}

pub fn create_array(
    group: &H5Group,
    name: &str,
    datatype: DatatypeMessage,
    shape: &[usize],
    encoding: &str,
) -> rust_hdf5::Result<H5Dataset> {
    let dataset = group.new_dataset::<u8>().datatype(datatype).shape(wide(shape)).create(name)?;
    for (attribute, text) in [("encoding-type", encoding), ("encoding-version", "0.2.0")] {
        dataset.new_attr::<VarLenUnicode>().shape(()).create(attribute)?.write_string(text)?;
    }
    Ok(dataset)
}

fn wide(counts: &[usize]) -> Vec<u64> {
    counts.iter().map(|&count| count as u64).collect()
}

/// Evaluates `$plain` with `$rust` as the Rust type of a dtype other than bool and float16.
macro_rules! with_type {
    ($dtype:expr, $rust:ident => $plain:expr) => {
        with_type!($dtype, $rust => $plain; I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, F32 f32)
    };
    ($dtype:expr, $rust:ident => $plain:expr; $($name:ident $each:ty),*) => {
        match $dtype {
            $(DType::$name => { type $rust = $each; $plain })*
            _ => { type $rust = f64; $plain }
        }
    };
}

impl Numbers {
    pub fn create(group: &H5Group, name: &str, dtype: DType, shape: &[usize]) -> rust_hdf5::Result<Self> {
        let datatype = match dtype {
            DType::Bool => HBool::hdf5_type(),
            DType::F16 => DatatypeMessage::f16_type(),
            _ => with_type!(dtype, T => T::hdf5_type()),
        };
        Ok(Self { dataset: create_array(group, name, datatype, shape, "array")?, dtype })
    }

    pub fn write(&self, start: &[usize], shape: &[usize], bytes: &[u8]) -> rust_hdf5::Result<()> {
        let (start, shape) = (wide(start), wide(shape));
        match self.dtype {
            DType::Bool => {
                self.dataset.write_slice(&start, &shape, &bytes.iter().map(|&v| HBool(v)).collect::<Vec<_>>())
            }
            DType::F16 => {
                let widened = bytes.as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes).to_f32());
                self.dataset.write_slice(&start, &shape, &widened.collect::<Vec<_>>())
            }
            dtype => with_type!(dtype, T => match bytemuck::try_cast_slice::<u8, T>(bytes) {
                Ok(aligned) => self.dataset.write_slice(&start, &shape, aligned),
                Err(_) => self.dataset.write_slice(&start, &shape, &bytemuck::pod_collect_to_vec::<u8, T>(bytes)),
            }),
        }
    }
}
