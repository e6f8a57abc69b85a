"""Small input files that several tests share."""

LAYOUT = {"aisles": 4, "aisle_pitch": 2, "cross_aisles": [0, 10]}
LINES = "order,aisle,position,quantity\na,1,2,1\nb,3,9,2\na,2,8,1\nc,3,1,2\n"
DATED = """Date,order,aisle,position
2026-03-02 08:10,a,1,2
2026-03-02 10:30,b,1,3
2026-03-03 09:00,c,1,4
"""
HESSLER = """NAME : t
LAYOUT : single-block
NUM_AISLES : 3
NUM_CELLS : 5
DEPOT_AISLE : 1
DEPOT_LOCATION : top
DISTANCE_AISLE_TO_AISLE : 3
DISTANCE_CELL_TO_CELL : 1
DISTANCE_TOP_TO_CELL : 1
DISTANCE_BOTTOM_TO_CELL : 1
DISTANCE_TOP_OR_BOTTOM_TO_DEPOT : 0.5
SKU_SECTION
NUM_SKUS : 2
ID 0 AISLE 0 CELL 4 QUANTITY 1 LEFT_RIGHT_HAND_SIDE left
ID 1 AISLE 2 CELL 1 QUANTITY 1 LEFT_RIGHT_HAND_SIDE left
ORDER_SECTION
NUM_ARTICLES : 1
ID 1 QUANTITY 1
EOF
"""
LEE = "T 2 2 3 4 4\n2 1 1 2 2\n1 1 2 1 1 4 4\n1 2 1 3 3\n"
VRPLIB = """NAME : tiny
TYPE : CVRP
DIMENSION : 3
EDGE_WEIGHT_TYPE : EXPLICIT
EDGE_WEIGHT_FORMAT : FULL_MATRIX
CAPACITY : 2
EDGE_WEIGHT_SECTION
0 2 0
100 0 1000
0 0 0
DEMAND_SECTION
1 1
2 1
3 0
DEPOT_SECTION
3
-1
EOF
"""
SOLOMON = """T1

VEHICLE
NUMBER     CAPACITY
  2         200

CUSTOMER
CUST NO.  XCOORD.   YCOORD.    DEMAND   READY TIME  DUE DATE   SERVICE   TIME
    0      40         50          0          0       1236          0
    1      45.5       51         10        912        967         90
"""
DAY = """id,lat,lon,demand,opens,closes,service (s)
Depot,52,4,,07:00,18:00,
b,52,4.2,1,10:00,11:00,600
a,52,4.1,1,9:00 AM,9:30 AM,600
"""
