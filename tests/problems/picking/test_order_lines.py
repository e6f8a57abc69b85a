"""Headers, units and times in tables of order lines."""

import pytest

import stowline
from stowline import InputError

LAYOUT = {"aisles": 4, "aisle_pitch": 2, "cross_aisles": [0, 10]}


@pytest.fixture
def read(write):
    def read_two_orders(header, first, second, **options):
        text = f"order,aisle,position,{header}\na,1,2,{first}\nb,2,3,{second}\n"
        options = {"layout": LAYOUT, "capacity": 5000} | options
        return stowline.read("picking", write("o.csv", text), **options)

    return read_two_orders


def test_the_quantity_to_pick_fills_two_carts(write):
    text = "order_id,product_id,aisle,position,QUANTITY_TO_PICK\n"
    text += "1,p1,A,16,22.0\n2,p2,B,3,30.0\n3,p2,C,20,30.0\n"
    layout = {"cross_aisles": [0, 21], "aisles": {"A": 0, "B": 3, "C": 6}}
    result = stowline.solve("picking", write("o.csv", text), layout=layout, capacity=60)
    assert (result.cost, result.details["carts"]) == (66, 2)


@pytest.mark.parametrize(
    ("header", "first", "second", "unit", "loads"),
    [
        ("Qty ordered", 7, 3, "items", [7, 3]),
        ("PickQty", 7, 3, "items", [7, 3]),
        ("level,weight_g,phone", "7,20,0612345678", "3,50,0612345679", "items", [1, 1]),
        ("wanted", 7, 3, "orders", [1, 1]),
        ("weight_g", 700, 300, "weight", [700, 300]),
        ("weight_g", 700, 300, "kg", [0.7, 0.3]),
        ("Weight (t)", 0.5, 2, "kg", [500, 2000]),
        ("weight", "500 g", "2 kg", "kg", [0.5, 2]),
        ("weight", "5 lbs", "2", "weight", [5, 2]),
        ("Item weight (lb),qty", "10,2", "1,1", "kg", [9.0718474, 0.45359237]),
    ],
)
def test_loads(read, header, first, second, unit, loads):
    [wave] = read(header, first, second, capacity_in=unit)
    assert wave.loads.tolist() == pytest.approx(loads)


def test_an_orders_weight_counts_once(write):
    path = write("o.csv", "order,aisle,position,Order weight (kg)\na,1,2,7\na,1,3,7\n")
    [wave] = stowline.read("picking", path, layout=LAYOUT, capacity=9, capacity_in="weight")
    assert wave.loads.tolist() == [7]


@pytest.mark.parametrize(
    ("header", "first", "second", "options", "message"),
    [
        ("wanted", 7, 3, {}, "--columns quantity=wanted"),
        ("heft", 7, 3, {"capacity_in": "weight"}, "--columns weight=heft"),
        ("weight", "500 g", "2 kg", {"capacity_in": "weight"}, "--capacity-in kg"),
        ("truck", "09:00", "10:00", {"start": "08:00"}, "--columns due=truck"),
        ("due", "02:00", "12:00", {"start": "08:00"}, "line 2.*--before-start late"),
        ("due", 850, 1200, {"lateness": 1}, "--times hhmm"),
        ("deadline_min", 30, 90, {"start": "08:00"}, "drop --start"),
        ("Made,wanted", "2026-03-02,7", "2026-03-03,3", {}, "(?s)--wave none.*quantity=wanted"),
    ],
)
def test_questions(read, header, first, second, options, message):
    with pytest.raises(InputError, match=message):
        read(header, first, second, **options)


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("UOM", "CS", "EA"),
        ("Pick UoM", "Tray", "Bottle"),
        ("Unit of Measure", "case", "pcs"),
        ("Unit", "Box", "Each"),
        ("ME", "KAR", "ST"),
    ],
)
def test_mixed_units_of_measure_cause_a_question(read, header, first, second):
    table = (f"qty,{header}", f"2,{first}", f"3,{second}")
    with pytest.raises(InputError, match=f"(?s)--ignore '?{header}.*mixes"):
        read(*table)
    [wave] = read(*table, ignore=header)
    assert wave.loads.tolist() == [2, 3]
    [wave] = read(*table, capacity_in="orders")
    assert wave.loads.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [("UOM", "EA", "pcs."), ("UOM", "CS", "cs"), ("UOM", "EA", ""), ("State", "CA", "CT")],
)
def test_a_single_unit_of_measure_causes_no_question(read, header, first, second):
    [wave] = read(f"qty,{header}", f"2,{first}", f"3,{second}")
    assert wave.loads.tolist() == [2, 3]


def test_waves_are_found_by_their_words_and_ignored_columns_cause_no_question(read):
    assert len(read("Pick Wave No", 1, 2)) == 2
    assert len(read("Made,wanted", "2026-03-02,7", "2026-03-03,3", ignore="Made,wanted")) == 1
    assert len(read("Expiry date", "2027-03-02", "2028-03-03")) == 1


@pytest.mark.parametrize(
    ("header", "first", "second", "options", "minutes"),
    [
        ("due", "07:55", "12:00", {}, [-5, 240]),
        ("due", "2026-03-02 07:55", "2026-03-02 12:00", {}, [-5, 240]),
        ("due", "07:55", "12:00", {"before_start": "next-day"}, [1435, 240]),
        ("due", "02:00", "12:00", {"before_start": "late"}, [-360, 240]),
        ("due", "21:55", "05:30", {"start": "22:00"}, [-5, 450]),
        ("Ship by", "9:00 AM", "1:30 PM", {}, [60, 330]),
        ("due", 850, 1200, {"times": "hhmm"}, [50, 240]),
        ("due", 0.354167, 0.5, {}, [30, 240]),
        ("due", 1772440200, 1772452800, {}, [30, 240]),
        ("due", 46083, 46084, {}, [960, 2400]),
        ("due", 5, 20, {"start": None}, [5, 20]),
        ("deadline_h", 1, 2, {"start": None, "lateness": 1}, [60, 120]),
    ],
)
def test_due_times(read, header, first, second, options, minutes):
    [wave] = read(header, first, second, **{"start": "08:00"} | options)
    assert wave.shift.due.tolist() == pytest.approx(minutes)


def test_rounded_order_numbers_are_refused(write):
    path = write("o.csv", "order,aisle,position\n4.50012E+11,1,5\n4.50012E+11,3,9\n")
    with pytest.raises(InputError, match="spreadsheet"):
        stowline.read("picking", path, layout=LAYOUT, capacity=1, capacity_in="orders")


def test_two_files_may_name_the_location_differently(write):
    result = stowline.solve(
        "picking",
        write("o.csv", "order,locations\n1,H-06-13\n"),
        locations=write("l.csv", "originalLocation,aisle,position\nH-06-13,1,5\n"),
        mapping=write("m.toml", '[columns]\nlocation = ["locations", "originalLocation"]\n'),
        layout=LAYOUT,
    )
    assert result.cost == 10
