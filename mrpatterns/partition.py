"""Partitioning: send each record to the folder of its key."""

import polars as pl

from mrpatterns import Flow, Pattern, Records, UsageError
from mrpatterns.settings import Value, setting, value
from mrpatterns.toolkit import FOLDER, folder_key, folder_paths


class Partition(Pattern):
    """Write the records to Hive-style KEY=VALUE folders under -o, unchanged.

    Values are percent-encoded, so each stays a single folder of its own. A reducer has one file
    open at a time, however many partitions there are.
    """

    example = "sales.csv --by store -o by-store"

    by: Value = setting(
        None, "what names a record's folder; repeat it to nest them", value, "KEY", commas=True
    )

    def flow(self, records: Records) -> Flow:
        if not self.by or not (self.plan.output_folder or self.plan.explaining):
            raise UsageError("name the key with --by, and the folder to write with -o")
        keys = records.keys(self.by)
        names: list[str] = []
        for given, label in zip(self.by, keys.labels.values(), strict=True):
            if records.column_of(given) is None:
                label = folder_key(label, lambda name: name in names or records.has(name))
            names.append(label)

        def with_folder(batch: pl.DataFrame) -> pl.DataFrame:
            return batch.select(folder_paths(names, batch[list(keys)]).alias(FOLDER), "record")

        rows = records.read(**keys, record=records.whole).map(with_folder, "name each folder")
        about = "write each folder's records"
        return rows.step(FOLDER, stream=iter, order=FOLDER, about=about).as_records()


if __name__ == "__main__":
    Partition.run()
