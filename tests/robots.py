"""Small robot files, written as text."""

import warnings

import holonom as hn


def saved(folder, name, text):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def quietly(path, **options):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return hn.load(path, **options)


def link(name, mass=1, moments=(1, 1, 1), center="0 0 0", rpy="0 0 0", more=""):
    xx, yy, zz = moments
    return f"""<link name="{name}"><inertial><origin xyz="{center}" rpy="{rpy}"/><mass value="{mass}"/>
      <inertia ixx="{xx}" ixy="0" ixz="0" iyy="{yy}" iyz="0" izz="{zz}"/></inertial>{more}</link>"""


def joint(name, parent, child, kind="continuous", xyz="0 0 0", rpy="0 0 0", axis="0 0 1", more=""):
    return f"""<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>
      <origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>{more}</joint>"""


def urdf(*parts):
    return '<?xml version="1.0"?>\n<robot name="sample">\n<link name="base"/>\n' + "\n".join(parts) + "\n</robot>\n"


# Two uniform cranks (1 m, 1 kg) hang 2 m apart and carry a 2 m, 1 kg coupler, which is drawn open and turned.
# At rest at 30°, θ̈ = −(2 g sin θ) / (5/3).
PARALLELOGRAM_ACCELERATION = -5.886
_CRANK = {"moments": (1 / 12, 1 / 12, 0), "center": "0 0 -0.5"}
OPEN_PARALLELOGRAM = (
    link("left", **_CRANK, more='<visual><geometry><cylinder radius="0.02" length="1"/></geometry></visual>'),
    link("right", **_CRANK),
    link("coupler", moments=(0, 1 / 3, 1 / 3), center="1 0 0"),
    joint("A", "base", "left", "revolute", axis="0 1 0", more='<limit lower="-1" upper="1"/><dynamics damping="0.1"/>'),
    joint("B", "left", "coupler", xyz="0 0 -1", rpy="0 0.3 0", axis="0 1 0"),
    joint("D", "base", "right", xyz="2 0 0", axis="0 1 0"),
)
TIPS = (
    '<link name="tip1"/><link name="tip2"/>',
    joint("C", "coupler", "tip1", xyz="2 0 0", rpy="1.5707963267948966 0 0"),
    joint("end", "right", "tip2", "fixed", xyz="0 0 -1", rpy="1.5707963267948966 0 0"),
)
LOOPS = "closed_loop: [['C', 'tip2']]\ntype: ['6d']\nname_mot: ['A']\n"


def sdf_link(name, pose, center, moments, more=""):
    xx, yy, zz = moments
    return f"""<link name="{name}">{pose}<inertial><pose>{center} 0 0 0</pose><mass>1</mass>
      <inertia><ixx>{xx}</ixx><iyy>{yy}</iyy><izz>{zz}</izz></inertia></inertial>{more}</link>"""


def sdf_joint(name, parent, child, kind="revolute", axis="<xyz>0 1 0</xyz>", more=""):
    return f"""<joint name="{name}" type="{kind}"><parent>{parent}</parent><child>{child}</child>
      <axis>{axis}</axis>{more}</joint>"""


def sdf(*parts, version="1.9"):
    return f'<sdf version="{version}">\n<model name="sample">\n' + "\n".join(parts) + "\n</model>\n</sdf>\n"


SDF_PARALLELOGRAM = sdf(
    '<pose degrees="true">1 2 3 0 0 90</pose>',
    '<frame name="knee" attached_to="left"><pose>0 0 -1 0 0 0</pose></frame>',
    sdf_link("left", "", "0 0 -0.5", (1 / 12, 1 / 12, 0)),
    sdf_link("right", '<pose relative_to="D"/>', "0 0 -0.5", (1 / 12, 1 / 12, 0)),
    sdf_link(
        "coupler",
        '<pose relative_to="knee" rotation_format="quat_xyzw">0 0 0 0 0 1 1</pose>',  # its -y is the model's x
        "0 -1 0",
        (1 / 3, 0, 1 / 3),
        '<visual name="bar"><geometry><box><size>0.1 2 0.1</size></box></geometry></visual>',
    ),
    sdf_joint("A", "world", "left", axis="<xyz>0 1 0</xyz><limit><lower>-1</lower><upper>1</upper></limit>"),
    sdf_joint("B", "knee", "coupler", axis='<xyz expressed_in="__model__">0 1 0</xyz>'),
    sdf_joint("C", "right", "coupler", axis="<xyz>1 0 0</xyz>", more="<pose>0 -2 0 0 0 0</pose>"),
    sdf_joint("D", "world", "right", more='<pose relative_to="__model__">2 0 0 0 0 0</pose>'),
)

MJCF_PARALLELOGRAM = """<mujoco model="sample"><worldbody>
  <body name="left"><joint name="A" axis="0 1 0" ref="30" range="-60 90" damping="0.1" armature="0.01"/>
    <geom type="capsule" fromto="0 0 0 0 0 -1" size="0.02" mass="1"/>
    <body name="coupler" pos="0 0 -1"><joint name="B" axis="0 1 0" stiffness="2"/><site name="one" pos="2 0 0"/>
      <inertial pos="1 0 0" mass="1" diaginertia="0.01 0.33 0.33"/></body></body>
  <body name="right" pos="2 0 0"><joint name="D" axis="0 1 0"/><site name="two" pos="0 0 -1"/>
    <geom type="box" pos="0 0 -0.5" size="0.02 0.02 0.5"/></body>
</worldbody>
<equality><connect site1="one" site2="two"/></equality>
<actuator><position name="servo" joint="A" kp="5" gear="2"/></actuator>
</mujoco>"""
