"""From raw tables to a fitted model: which flights out of New York in 2013 arrived late?

    python flights.py FOLDER

FOLDER has flights.csv, planes.csv and weather.csv of the nycflights13 data. The model is fitted to three weeks of each
month and judged on the rest. Nothing is written.
"""

import argparse
from pathlib import Path

import girih as gr
from girih import col

NUMBERS = ["distance", "age", "seats", "wind_speed", "precip", "visib"]
CATEGORIES = ["carrier", "origin", "dest", "month", "hour", "weekday", "maker"]


def features(folder: Path) -> gr.table.Table:
    flights, planes, weather = (
        gr.table.open(folder / f"{name}.csv", null_values="NA") for name in ("flights", "planes", "weather")
    )
    # One maker goes by several names, such as AIRBUS and AIRBUS INDUSTRIE.
    planes = planes.select("tailnum", "seats", built="year", maker=col("manufacturer").str.extract(r"^(\w+)"))
    # Some readings are missing, and one wind is faster than sound.
    wind = gr.when(col("wind_speed") < 100).then("wind_speed").forward_fill()
    weather = weather.select("origin", "time_hour", "precip", "visib", wind)
    table = (
        flights.drop_nulls("arr_delay")
        .join(planes, on="tailnum", how="left")
        .join(weather, on=["origin", "time_hour"])
        .with_columns(
            late=col("arr_delay") > 15,
            age=col("year") - col("built"),
            weekday=gr.table.date("year", "month", "day").dt.weekday(),
        )
    )
    numbers = col(NUMBERS)
    return table.with_columns(((numbers - numbers.mean()) / numbers.std()).fill_null(0))


def main(folder: Path) -> None:
    table = features(folder).select("late", "day", *NUMBERS, *CATEGORIES).persist()
    training, trial = table.filter(col("day") <= 21), table.filter(col("day") > 21)
    # Both matrices need the same columns.
    one_hot = {name: training.select(name).drop_nulls().unique().compute()[name].to_pylist() for name in CATEGORIES}
    X = training.to_matrix(NUMBERS, one_hot=one_hot)
    model = gr.ml.LogisticRegression(max_iter=1000, tol=1e-7).fit(X, training.to_vector("late"))

    chances = model.predict_proba(trial.to_matrix(NUMBERS, one_hot=one_hot))[:, 1]
    ranked = trial.with_columns(chance=chances).sort("chance").with_row_index("rank")
    fifths = ranked.group_by(fifth=5 * col("rank") // gr.table.len() + 1).agg(col("chance", "late").mean())
    print(f"{training.height} flights with {X.shape[1]} features")
    for row in fifths.compute().to_pylist():
        print(f"fifth {row['fifth']}: {row['chance']:.3f} were expected to be late, and {row['late']:.3f} were")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    main(**vars(parser.parse_args()))
